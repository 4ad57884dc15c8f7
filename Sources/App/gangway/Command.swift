import Config
import Gateway
import Text

/// A subcommand. Its help is made from this description, and its arguments are checked against it.
struct Command: Sendable {
    static let all: [Command] = [.run, .record, .check, .try, .translate, .demo, .initialize, .token, .generate]

    let name: String
    let summary: String
    let flags: [Flag]
    /// What help calls the words that must follow.
    var operands: [String] = []
    let example: String
    /// Returns the exit status.
    let action: @Sendable (Arguments) throws(UsageError) -> Int32

    static func dispatch(_ words: [String]) -> Int32 {
        switch words.first {
        case nil:
            Console.error(overview)
            return ExitStatus.badUsage
        case "--version": return Console.print("gangway \(Gateway.version)")
        case "--help", "-h", "help":
            return Console.print(all.first { $0.name == words.last }?.help ?? overview)
        case let name?:
            guard let command = all.first(where: { $0.name == name }) else {
                let advice = Spelling.advice(for: name, among: all.map(\.name), called: "commands")
                Console.error("gangway: unknown command '\(name.excerpt)'. \(advice)\nSee 'gangway --help'.")
                return ExitStatus.badUsage
            }
            return command.perform(words.dropFirst())
        }
    }

    private func perform(_ words: ArraySlice<String>) -> Int32 {
        if words.contains("--help") || words.contains("-h") { return Console.print(help) }
        do {
            return try action(Arguments(words, flags: flags, operands: operands))
        } catch {
            Console.error("gangway \(name): \(error.message)\nUsage: \(usage)")
            return ExitStatus.badUsage
        }
    }
}

enum ExitStatus {
    static let success: Int32 = 0
    static let failure: Int32 = 1
    /// The arguments or the configuration are wrong, so trying again will not help.
    static let badUsage: Int32 = 2
}
