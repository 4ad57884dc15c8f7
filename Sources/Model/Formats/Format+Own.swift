import Signals
import Text

/// The formats of the signal topics. Both read all that those topics do.
extension Format {
    package static let gangway = Format("gangway", read: readOwn) { SignalPayload.write($0, room: $1.room) }
    package static let text = Format("text", read: readOwn) { signal, _ in Bytes(bareText(of: signal)) }

    private static func readOwn(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        let named = payload.value.object?.value(ignoringCase: "signal")?.string?.lowercased()
        guard let kind = payload.context.signal ?? named.flatMap(Signal.Kind.init) else {
            throw Refusal("the payload does not say which signal it is, and none was given")
        }
        return [.signal(try SignalPayload.read(payload.value, as: kind, user: payload.context.user))]
    }

    private static func bareText(of signal: Signal) -> String {
        switch signal.body {
        case .like(let emoji): emoji ?? VideoSDKFormat.defaultLikes[0]
        case .reaction(let emoji): emoji
        case .presence(let online): online ? "online" : "offline"
        case .location(let position): position?.text ?? ""
        }
    }
}
