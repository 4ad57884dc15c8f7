import JSON
import Signals
import Time

/// A message of VideoSDK's PubSub, as its SDKs hand it to an app.
package struct PubSubMessage: Equatable, Sendable, JSONRepresentable {
    package var id: String?
    package var topic: String
    package var message: String
    package var senderID: String?
    package var senderName: String?
    package var timestamp: Timestamp?
    package var payload: JSONObject?

    package init(topic: String, message: String, payload: JSONObject? = nil) {
        self.topic = topic
        self.message = message
        self.payload = payload
    }

    /// Nil unless the object has a `message` that is text.
    package init?(_ object: JSONObject) {
        guard let message = object.value(ignoringCase: "message")?.string else { return nil }
        self.init(topic: object.value(ignoringCase: "topic")?.string ?? "", message: message)
        id = object.value(ignoringCase: "id")?.identifier
        senderID = object.value(ignoringCase: "senderid")?.identifier
        senderName = object.value(ignoringCase: "sendername")?.string
        timestamp = object.value(ignoringCase: "timestamp").flatMap { Timestamp($0) }
        payload = object.value(ignoringCase: "payload")?.object
    }

    package var json: JSONValue {
        .object([
            "id": id, "topic": topic, "message": message, "senderId": senderID, "senderName": senderName,
            "timestamp": timestamp, "payload": payload?.json ?? JSONValue.null,
        ])
    }

    func signal(_ kind: Signal.Kind, user: UserID?) throws(Refusal) -> Signal {
        let sender = try SignalReader(kind: kind, user: user, source: .app).speaker(claimed: senderID)
        var signal = try SignalReader(kind: kind, user: sender, source: .app).read(.string(message))
        signal.name = senderName
        signal.time = timestamp
        signal.data = payload
        // A message's timestamp says only when it was sent.
        if kind == .location, let date = payload?.dateOfFix { signal.time = date }
        signal.eventID = id?.json.eventID
        return signal
    }
}
