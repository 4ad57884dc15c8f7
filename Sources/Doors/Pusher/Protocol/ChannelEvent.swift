import Formats
import Signals
import Text

/// An application's own event, from a socket, the HTTP API or MQTT.
struct ChannelEvent: Equatable {
    let channel: ChannelName
    let name: String
    /// The publisher's text, which need not be JSON.
    let data: String
    /// The member who sent a client event on a presence channel.
    var user: UserID?
    /// The socket that must not hear it.
    var except: String?

    init(channel: ChannelName, name: String, data: String) throws(Refusal) {
        try Self.check(name: name)
        self.channel = channel
        self.name = name
        self.data = data
    }

    static func check(name: String) throws(Refusal) {
        guard (1...200).contains(name.unicodeScalars.count) else {
            throw Refusal("an event name is 1 to 200 characters")
        }
        // Clients would take these for the server's own word, on who is a member for one.
        guard !name.begins(with: "pusher:"), !name.begins(with: "pusher_internal:") else {
            throw Refusal("the event name '\(name.excerpt)' is reserved for the protocol")
        }
    }

    init(_ event: DoorEvent, limits: AppLimits) throws(Refusal) {
        try limits.check(size: event.payload.count)
        guard let channel = ChannelName(event.address.name) else { throw Refusal(ChannelName.rule) }
        guard let data = event.payload.text else { throw Refusal("the data of a Pusher event must be UTF-8 text") }
        try self.init(channel: channel, name: event.name, data: data)
        user = event.user
        except = event.except
    }

    var isFromClient: Bool { except != nil && name.begins(with: "client-") }

    var doorEvent: DoorEvent {
        DoorEvent(address: channel.address, name: name, payload: Bytes(data), except: except, user: user)
    }
}
