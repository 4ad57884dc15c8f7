import Formats
import JSON
import Rooms

/// What `emit` sends.
package struct SocketEvent: Equatable {
    /// Clients raise these themselves, and their parser rejects a packet that bears one.
    static let reservedNames: Set = [
        "connect", "connect_error", "disconnect", "disconnecting", "newListener", "removeListener",
    ]

    package let name: String
    package var arguments: Arguments

    /// Nil when the name is reserved.
    package init?(_ name: String, _ arguments: Arguments) {
        guard !Self.reservedNames.contains(name) else { return nil }
        self.name = name
        self.arguments = arguments
    }

    package init?(json: JSONValue) {
        guard let items = json.array, let name = items.first?.identifier else { return nil }
        self.init(name, Arguments(Array(items.dropFirst())))
    }

    /// A room's signal, as apps are sent it.
    init?(_ event: RoomEvent, names: EventNames) {
        if case .stats(let score) = event {
            self.init(names[SocketIOFormat.stats], Arguments([score.fields.json]))
        } else if case .announcement(let announcement) = event {
            self.init(announcement.name, Arguments([announcement.data]))
        } else if case .zone(let crossing) = event {
            self.init(SocketIOFormat.zone, Arguments([crossing.fieldsForApps.json]))
        } else {
            guard let signal = event.signal else { return nil }
            self.init(json: .array(SocketIOFormat.event(for: signal, names: names)))
        }
    }

    var json: JSONValue { .array([.string(name)] + arguments.values) }
}
