import Gateway
import Text

extension Command {
    static let `try` = Command(
        name: "try", summary: "Show what one MQTT message would become, with no broker", flags: [.config],
        operands: ["TOPIC", "PAYLOAD"], example: "gangway try live/lobby/location/van12 52.3731,4.8922"
    ) { arguments in
        guard let configuration = arguments.loadConfiguration() else { return ExitStatus.badUsage }
        let run = DryRun(configuration, topic: arguments.operands[0], payload: Bytes(arguments.operands[1]))
        let status = Console.print(run.lines.joined(separator: "\n"))
        return run.isAccepted ? status : ExitStatus.failure
    }
}
