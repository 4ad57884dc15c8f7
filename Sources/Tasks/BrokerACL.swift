import Signals
import Text

/// Mosquitto's ACL file for one gateway login, and for devices that each log in as their user id.
package struct BrokerACL {
    private let root: String
    /// Nil stands for every room.
    private let rooms: [RoomName?]
    private let gatewayUser: String
    private let fleets: FleetSettings

    package init(root: String, rooms: [RoomName?], gatewayUser: String, fleets: FleetSettings) throws(Refusal) {
        guard !root.contains(text: "%u"), !root.contains(text: "%c") else {
            throw Refusal("mqtt.root holds %u or %c, which Mosquitto would replace with a device's name")
        }
        guard !gatewayUser.utf8.contains(where: { $0 < 0x20 }) else {
            throw Refusal("mqtt.username holds a control character, which an ACL file cannot hold")
        }
        self.root = root
        self.rooms = rooms.reduce(into: []) { if !$0.contains($1) { $0.append($1) } }
        self.gatewayUser = gatewayUser
        self.fleets = fleets
    }

    package var text: String { ([heading] + rooms.map(rights) + [gatewayRights]).joined(separator: "\n\n") }

    private var heading: String {
        """
        # Made by: gangway generate acl\(rooms.map { " --room " + ($0?.text ?? "'{room}'") }.joined())
        #
        # A device's login name is its user id. Use names without % / + or #.
        # Every device may use the rooms below, and no others. It speaks only as itself, since the user in a topic wins over
        # any in the payload. It hears likes, reactions and counts, but nobody else's presence, profile or position.
        pattern read \(root)/_status
        """
    }

    private func rights(in room: RoomName?) -> String {
        let prefix = "\(root)/\(room?.text ?? "+")"
        return """
            # \(room.map { "The room \($0)" } ?? "Every room")
            pattern write \(prefix)/like/%u
            pattern write \(prefix)/reaction/%u
            pattern write \(prefix)/location/%u
            pattern readwrite \(prefix)/presence/%u
            pattern readwrite \(prefix)/presence/%u/+
            pattern read \(prefix)/like/#
            pattern read \(prefix)/reaction/#
            pattern read \(prefix)/stats
            pattern read \(prefix)/totals
            """
    }

    private var gatewayRights: String {
        let lines = [
            "# The gateways, with the topics of their inputs and outputs. Whoever else uses those needs lines too.",
            "user \(gatewayUser)",
            "topic readwrite \(root)/#",
        ]
        return (lines + fleets.aclLines).joined(separator: "\n")
    }
}
