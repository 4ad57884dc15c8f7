import Config
import Crypto
import Doors
import Formats
import JSON
import Net
import Rooms
import Signals
import Text

/// The VideoSDK door and its relays, as the gateway knows them.
package struct VideoSDKModule: DoorModule {
    package struct RoomEntry: Equatable, Sendable {
        let room: VideoSDKRoom?
        let relay: RelaySettings?
    }

    package static let id = DoorID.videosdk

    private(set) var settings: VideoSDKSettings
    /// They need no top-level section, and run whether the door is on or not.
    private(set) var relays: [RoomName: RelaySettings]

    package static func readRoom(_ section: Section, naming: inout RoomNaming) -> RoomEntry? {
        let relay = section.live.section("relay", RelaySettings.init)
        if naming.isTemplate, section.has("relay") {
            section.complain(about: "relay", "is in the template", "Move it to a named room.")
        }
        return RoomEntry(room: VideoSDKRoom(section, &naming), relay: relay)
    }

    package init(_ section: Section?, rooms: RoomCatalog<RoomEntry>, surroundings: DoorSurroundings) {
        var settings = VideoSDKSettings(
            rooms: RoomCatalog(named: rooms.named.mapValues { $0?.room }, template: rooms.template?.room))
        settings.limits = surroundings.limits
        if let section { settings.read(section) }
        self.settings = settings
        relays = rooms.named.compactMapValues { entry in
            var relay = entry?.relay
            relay?.likes = settings.likes
            relay?.limits = settings.limits
            return relay
        }
    }

    package var isOn: Bool { !settings.secrets.isEmpty }
    package var openEntrances: [String] { [] }

    package func staying(despite wanted: Self) -> Self {
        var module = self
        module.relays = wanted.relays
        return module
    }

    package func checkCertificates() throws(NetProblem) {
        for relay in relays.values where relay.authority != nil {
            _ = try TLSContext(verifying: relay.api.host, authority: relay.authority)
        }
    }

    package func describe(_ room: RoomName?, in context: inout FormatContext) { context.videoSDKLikes = settings.likes }

    package func serves(_ room: RoomName) -> Bool { relays[room] != nil || isOn && settings.rooms[room] != nil }

    /// As the SDK hands it to an app.
    package func message(for event: RoomEvent, in room: RoomName) throws(Refusal) -> Bytes {
        guard let message = event.signal.flatMap({ VideoSDKFormat.encode($0, likes: settings.likes) }) else {
            throw .noMessage
        }
        return message
    }

    package func token(for request: TokenRequest) throws(Refusal) -> String {
        guard let secret = settings.secrets.first, let id = settings.roomIDs.name(of: request.room) else {
            throw request.unserved(by: Self.id)
        }
        let claims: JSONObject = [
            "permissions": ["allow_join"], "roomId": id, "participantId": try request.requireUser(),
            "exp": request.expiry,
        ]
        return WebToken.sign(claims, with: secret)
    }

    package func open(in context: DoorContext) -> (any Door)? { VideoSDKDoor(self, in: context) }
}

/// An address is a room, and an event's name is a PubSub topic.
extension VideoSDKModule: DoorRules {
    package func place(of address: DoorAddress) throws(Refusal) -> Place {
        if Arrival.isAnnounced(at: address) { return .door(address) }
        guard let room = RoomName(address.name), settings.rooms[room] != nil else {
            throw Refusal("'\(address.name.excerpt)' is no room with a videosdk entry")
        }
        return .room(room)
    }

    package func check(_ event: DoorEvent) throws(Refusal) {
        if Arrival.isAnnounced(at: event.address) {
            _ = try Arrival(event)
        } else {
            _ = try Post(event, limits: settings.limits)
        }
    }

    package func signal(namedBy event: DoorEvent) -> Signal.Kind? {
        guard VideoSDKFormat.kind(ofTopic: event.name) != nil else { return nil }
        return (try? Post(event, limits: settings.limits))?.signalKind(likes: settings.likes)
    }

    package func emoji(in event: DoorEvent) -> String? { (try? Post(event, limits: settings.limits))?.message.message }

    package func checkAnnouncement(named name: String, in room: RoomName) throws(Refusal) {
        let isOwn = [VideoSDKFormat.statsTopic, VideoSDKFormat.zoneTopic].contains(name)
        if isOwn || VideoSDKFormat.kind(ofTopic: name) != nil { throw .takenName(name, by: "VideoSDK") }
    }

    package var recordKinds: [DoorRecordKind] { [History.recordKind(settings)] }
}
