import Config
import Gateway

extension Flag {
    static let config = Flag(
        name: "--config", short: "-c", placeholder: "FILE", help: "The configuration file (default: bridge.yml)")
}

extension Arguments {
    var configPath: String { self[.config] ?? "bridge.yml" }

    /// Nil when the file has problems, which it reports.
    func loadConfiguration() -> Configuration? { loadFile()?.settings }

    func loadFile() -> ConfigFile<Configuration>? {
        do {
            return try ConfigFile(path: configPath, environment: Console.environment)
        } catch {
            Console.error(error.description)
            return nil
        }
    }
}
