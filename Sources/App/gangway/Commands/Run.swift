import Gateway

extension Command {
    static let run = Command(
        name: "run", summary: "Serve apps and devices until SIGINT or SIGTERM", flags: [.config, .withBroker],
        example: "gangway run -c bridge.yml --with-broker"
    ) { arguments in
        guard let file = arguments.loadFile() else { return ExitStatus.badUsage }
        return Gateway.run(
            file, path: arguments.configPath, environment: Console.environment,
            withBroker: arguments.has(.withBroker))
    }
}

extension Flag {
    fileprivate static let withBroker = Flag(
        name: "--with-broker", help: "Also start the recorder, and a Mosquitto if none answers on loopback")
}
