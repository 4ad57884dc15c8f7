import Config
import Doors
import Formats
import Signals
import Text

extension SocketIOSettings {
    mutating func read(_ section: Section) {
        tokens = TokenSettings(section)
        // Clients were told these when they connected.
        section.fixed(&pingInterval, "ping_interval", .duration)
        section.fixed(&pingTimeout, "ping_timeout", .duration)
        section.live.set(&connectTimeout, "connect_timeout", .duration)
        section.live.set(&origins, "origins", .origins)
    }
}

extension SocketIORoom {
    init?(_ section: Section, _ room: inout RoomNaming) {
        let namespace = room.read("namespace", in: section, as: .namespace, of: .socketio, default: "/{room}")
        let open = section.live.value("open", .boolean) ?? false
        let admitsSignedIn = section.live.value("signed_in", .boolean) ?? false
        let events = section.live.value("events", .list(of: .eventName)) ?? []
        let usual: KeyValuePairs = [
            "like": "like", "reaction": "reaction", "location": "location", "update": "update", "join": "join",
            "disappear": "disappear", "stats": "stats",
        ]
        let names = EventNames(section, usual: usual, as: .signalName)
        for (key, name) in usual where names.renames(name) && events.contains(names[name]) {
            section.complain(about: "events", "holds '\(names[name])', which is names.\(key)", "Leave it out there.")
        }
        guard let namespace else { return nil }
        self.init(namespace: namespace, open: open, events: events)
        self.names = names
        self.admitsSignedIn = admitsSignedIn
    }
}

extension ValueType<String> {
    fileprivate static var signalName: Self {
        .scalar(.text, "an event name of at most 200 bytes that Socket.IO does not reserve, and not members") {
            !SocketIORoom.isReserved($0) && $0 != "members" && (1...200).contains($0.utf8.count) ? $0 : nil
        }
    }

    fileprivate static var eventName: Self {
        .scalar(.text, "an event name of at most 200 bytes") { name throws(Complaint) in
            if let objection = SocketIORoom.objection(toEvent: name) {
                throw Complaint("holds '\(name)', which \(objection)", "Choose another name.")
            }
            return name.utf8.count <= 200 ? name : nil
        }
    }
}

extension ValueType<NameTemplate> {
    fileprivate static var namespace: Self {
        .name("a namespace that starts with / and holds no space, comma or ?") {
            $0.begins(with: "/") && !$0.utf8.contains { $0 <= 0x20 || $0 == "," || $0 == "?" }
        }
    }
}
