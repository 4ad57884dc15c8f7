import JSON
import Signals
import Text

/// A way to write a signal as one payload, for outputs, inputs and `gangway translate`.
package enum Format: String, CaseIterable, Sendable {
    case gangway, pusher, socketio, videosdk

    /// Nil when the format has nothing to say for this signal.
    package func encode(_ signal: Signal, context: FormatContext) -> Bytes? {
        switch self {
        case .gangway: SignalPayload.write(signal, room: context.room)
        case .pusher: PusherFormat.encode(signal, context: context)
        case .socketio: SocketIOFormat.event(for: signal).json.encoded()
        case .videosdk: VideoSDKFormat.encode(signal, context: context)
        }
    }

    package func decode(_ payload: Bytes, context: FormatContext) throws(Refusal) -> [Signal] {
        let value = try JSONValue(payload: payload, limits: context.limits)
        switch self {
        case .gangway:
            let named = value.object?.value(ignoringCase: "signal")?.string?.lowercased()
            guard let kind = context.signal ?? named.flatMap(Signal.Kind.init) else {
                throw Refusal("the payload does not say which signal it is, and none was given")
            }
            return [try SignalPayload.read(value, as: kind, user: context.user)]
        case .pusher: return try PusherFormat.decode(value, context: context)
        case .socketio: return [try SocketIOFormat.decode(value, context: context)]
        case .videosdk: return [try VideoSDKFormat.decode(value, context: context)]
        }
    }
}

/// What a format needs to know that a payload or a signal does not say.
package struct FormatContext: Equatable, Sendable {
    package var room: RoomName?
    /// What a payload that does not name its own signal is.
    package var signal: Signal.Kind?
    /// Wins over a user in the payload.
    package var user: UserID?
    package var likesChannel = "likes"
    package var presenceChannel = "presence-chat"
    package var videoSDKLikes = VideoSDKFormat.defaultLikes
    package var limits = AppLimits()

    package init() {}
}
