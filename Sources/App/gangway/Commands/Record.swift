import Gateway

extension Command {
    static let record = Command(
        name: "record", summary: "Store the fixes of the rooms that have tracks, until SIGINT or SIGTERM",
        flags: [.config],
        example: "gangway record -c /etc/gangway/bridge.yml"
    ) { arguments in
        guard let file = arguments.loadFile() else { return ExitStatus.badUsage }
        guard file.settings.needsRecorder else {
            Console.error(
                "\(arguments.configPath): no room has 'tracks', so there is nothing to record. Give one 'tracks: 90d'.")
            return ExitStatus.badUsage
        }
        return Recording.run(file, path: arguments.configPath, environment: Console.environment)
    }
}
