import Formats
import Signals
import Text
import Time

private let writableFormats = Format.writable.map(\.rawValue).joined(separator: ", ")

extension Command {
    static let translate = Command(
        name: "translate", summary: "Translate payloads between formats, one a line, from stdin to stdout",
        flags: [.from, .to, .signal, .user, .room, .skipBlank],
        example: "echo 52.3731,4.8922 | gangway translate --from gangway --signal location --user ana --to socketio"
    ) { arguments throws(UsageError) in
        var context = FormatContext()
        context.signal = try arguments.choice(.signal)
        context.user = try arguments.value(.user, rule: UserID.rule, UserID.init)
        context.room = try arguments.value(.room, rule: RoomName.rule, RoomName.init)
        let source: Format = try arguments.requiredChoice(.from)
        let target: Format = try arguments.requiredChoice(.to)
        guard Format.writable.contains(target) else {
            throw UsageError("\(target) is only read. --to takes \(writableFormats).")
        }
        context.now = Clock.wall
        var translator = LineTranslator(from: source, to: target, context: context)
        translator.skipsBlankLines = arguments.has(.skipBlank)
        return filter(through: translator)
    }

    /// Writes as soon as it has read, so that it can follow `mosquitto_sub` in a pipe.
    private static func filter(through translator: LineTranslator) -> Int32 {
        var translator = translator
        var status = ExitStatus.success
        while let input = Console.input() {
            var output = Bytes()
            for outcome in input.isEmpty ? translator.ended() : translator.received(input) {
                switch outcome {
                case .payload(let payload): output += payload + Bytes("\n")
                case .blank(let line):
                    Console.error(
                        "line \(line): blank, and read as an empty payload; --skip-blank leaves such lines out")
                case .refused(let line, let reason):
                    Console.error(
                        "line \(line): "
                            + reason.description.percentEncoded { $0.properties.generalCategory == .control })
                    status = ExitStatus.failure
                }
            }
            guard Console.output(output) else { break }
            if input.isEmpty { return status }
        }
        return ExitStatus.failure
    }
}

extension Flag {
    fileprivate static let from = Flag(
        name: "--from", placeholder: "FORMAT", isRequired: true, help: "The format to read: \(Format.choices)")
    fileprivate static let to = Flag(
        name: "--to", placeholder: "FORMAT", isRequired: true, help: "The format to write: \(writableFormats)")
    fileprivate static let signal = Flag(
        name: "--signal", placeholder: "SIGNAL", help: "What a payload is if it does not say: \(Signal.Kind.choices)")
    fileprivate static let user = Flag(
        name: "--user", placeholder: "USER", help: "Whose signals they are, whatever the payloads say")
    fileprivate static let skipBlank = Flag(
        name: "--skip-blank", help: "Leave out blank lines, which with --signal are otherwise empty payloads")
    fileprivate static let room = Flag(
        name: "--room", placeholder: "ROOM", help: "The room to name in the gangway format")
}
