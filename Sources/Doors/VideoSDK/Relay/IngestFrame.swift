import Formats
import JSON
import Text

/// What the hosted service says on an ingest socket.
enum IngestFrame {
    case message(PubSubMessage)
    case joined(id: String, name: String?)
    case left(id: String)
    case ended(reason: String?)
    case error(String?)
    /// Audio, and whatever else the relay has no use for.
    case other

    private static let audioOpening = Bytes(#"{"event":"media""#)

    /// Nil for a frame that is malformed.
    init?(_ text: Bytes, maxDepth: Int) {
        // Nearly every frame is audio, so it is told by its first bytes where they allow that.
        if text.prefix(32).lazy.filter({ !$0.isSpace }).starts(with: Self.audioOpening) {
            self = .other
            return
        }
        guard let frame = try? JSONValue(parsing: text, maxDepth: maxDepth), let event = frame["event"]?.string
        else { return nil }
        switch event {
        case "message":
            guard let topic = frame["topic"]?.string else { return nil }
            guard VideoSDKFormat.kind(ofTopic: topic) != nil else {
                self = .other
                return
            }
            guard var message = frame["data"]?.object.flatMap(PubSubMessage.init) else { return nil }
            message.topic = topic
            self = .message(message)
        case VideoSDKFormat.joined, VideoSDKFormat.left:
            guard let id = frame["participant"]?["id"]?.identifier else { return nil }
            self =
                event == VideoSDKFormat.left
                ? .left(id: id) : .joined(id: id, name: frame["participant"]?["name"]?.string)
        case "meeting-left": self = .ended(reason: frame["message"]?.string)
        case "error": self = .error(frame["message"]?.string)
        default: self = .other
        }
    }
}
