extension Command {
    static let check = Command(
        name: "check", summary: "Report every problem in a configuration file", flags: [.config],
        example: "gangway check -c /etc/gangway/bridge.yml"
    ) { arguments in
        guard arguments.loadConfiguration() != nil else { return ExitStatus.badUsage }
        return Console.print("\(arguments.configPath) is valid")
    }
}
