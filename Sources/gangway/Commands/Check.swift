import Bridge

extension Command {
    static let check = Command(
        name: "check", summary: "Report every problem in a configuration file", flags: [.config, .broker],
        example: "gangway check -c /etc/gangway/bridge.yml --broker"
    ) { arguments in
        guard let configuration = arguments.loadConfiguration() else { return ExitStatus.badUsage }
        do {
            try configuration.checkCertificates()
        } catch {
            Console.error("\(arguments.configPath): \(error)")
            return ExitStatus.badUsage
        }
        let status = Console.print("\(arguments.configPath) is valid")
        return arguments.has(.broker) ? checkBroker(configuration.mqtt) : status
    }

    private static func checkBroker(_ settings: BridgeSettings) -> Int32 {
        do {
            let nodes = try BrokerCheck(settings: settings).run()
            for (node, findings) in nodes {
                for finding in findings {
                    let subject = nodes.count > 1 ? "\(node): \(finding.subject)" : finding.subject
                    if let problem = finding.problem {
                        Console.error("\(subject): \(problem)")
                    } else {
                        _ = Console.print("\(subject): \(finding.remark)")
                    }
                }
            }
            return nodes.flatMap(\.findings).allSatisfy { $0.problem == nil } ? ExitStatus.success : ExitStatus.failure
        } catch {
            Console.error(error.description)
            return ExitStatus.failure
        }
    }
}

extension Flag {
    fileprivate static let broker = Flag(
        name: "--broker", help: "Also try the broker: login, ACLs, retain, will and what it guarantees")
}
