import BrokerConnections
import Gateway
import Zones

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
        for line in configuration.zones.summaries + configuration.zones.notes { _ = Console.print(line) }
        for rule in configuration.fleets.inputs {
            if let names = rule.names { _ = Console.print("the input \(rule.name) has \(names.summary)") }
        }
        return arguments.has(.broker) ? checkBrokers(of: configuration) : status
    }

    private static func checkBrokers(of configuration: Configuration) -> Int32 {
        do {
            let nodes = try BrokerCheck(settings: configuration.mqtt).run()
            var isSound = true
            for (node, findings) in nodes {
                isSound = report(findings, under: nodes.count > 1 ? "\(node): " : "") && isSound
            }
            if case let rights = configuration.fleets.aclLines, !rights.isEmpty {
                _ = Console.print(
                    "not proved: the topics outside the root, for which the gateway's user needs these ACL lines")
                for line in rights { _ = Console.print("  " + line) }
            }
            for other in configuration.mqtt.otherBrokers {
                let check = try OtherBrokerCheck(settings: other, filters: configuration.fleets.filters(on: other.name))
                isSound = report(check.run(), under: "brokers.\(other.name): ") && isSound
            }
            return isSound ? ExitStatus.success : ExitStatus.failure
        } catch {
            Console.error(error.description)
            return ExitStatus.failure
        }
    }

    /// False if any is a problem.
    private static func report(_ findings: [BrokerCheck.Finding], under heading: String = "") -> Bool {
        for finding in findings {
            if let problem = finding.problem {
                Console.error("\(heading)\(finding.subject): \(problem)")
            } else {
                _ = Console.print("\(heading)\(finding.subject): \(finding.remark)")
            }
        }
        return findings.allSatisfy { $0.problem == nil }
    }
}

extension Flag {
    fileprivate static let broker = Flag(
        name: "--broker", help: "Also try the broker: login, ACLs, retain, will, and what it keeps")
}
