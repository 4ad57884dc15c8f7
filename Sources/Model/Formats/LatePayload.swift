import JSON
import Signals
import Text

/// A fix that is older than the pin. It is written as a location whose `signal` is `late`.
package enum LatePayload {
    package static let name = "late"

    package static func write(_ fix: Signal, room: RoomName) -> Bytes {
        let location = SignalPayload.write(fix, room: room)
        return Bytes(#"{"signal":"\#(name)""#) + location.drop { $0 != "," }
    }

    package static func read(_ payload: Bytes, user: UserID, limits: AppLimits) throws(Refusal) -> Signal {
        var document = try JSONValue(devicePayload: payload, limits: limits.withEnvelope)
        if var fields = document.object, fields["signal"] != nil {
            fields["signal"] = Signal.Kind.location.rawValue.json
            document = fields.json
        }
        let fix = try SignalPayload.read(document, as: .location, user: user)
        guard fix.position != nil, fix.time != nil else { throw Refusal("a late fix has a place and a time") }
        return fix
    }
}
