import Config
import Crypto
import Doors
import Net
import Rooms
import Signals
import Text
import Time

/// A room's `http` entry.
package struct WebRoom: Equatable, Sendable {
    /// Whether anyone may read it and cheer, with no token.
    let isOpen: Bool
    /// Whether a token that names no room is good for it.
    let admitsSignedIn: Bool
    /// How long a tracker stays a member after a report. Without one, a report is only a position.
    let timeout: Seconds?
}

/// The HTTP door, as the gateway knows it.
package struct WebModule: DoorModule {
    /// Where a request may bring a batch of fixes.
    package static let batchPaths = ["/rooms/*/location*", "/rooms/*/track*"]
    package static let id = DoorID("http")
    package static var documents: [String: (String) -> String] { ["openapi": { OpenAPI.document(version: $0).text }] }

    package let isOn: Bool
    let tokens: TokenSettings
    let apiKeys: [Secret]
    let origins: AllowedOrigins
    let rooms: RoomCatalog<WebRoom>
    let limits: AppLimits

    package static func readRoom(_ section: Section, naming: inout RoomNaming) -> WebRoom? {
        WebRoom(
            isOpen: section.live.value("open", .boolean) ?? false,
            admitsSignedIn: section.live.value("signed_in", .boolean) ?? false,
            timeout: section.live.value("timeout", .duration(1...86_400)))
    }

    package init(_ section: Section?, rooms: RoomCatalog<WebRoom>, surroundings: DoorSurroundings) {
        isOn = section != nil
        tokens = section.map(TokenSettings.init) ?? TokenSettings()
        apiKeys = section?.live.value("api_key", .secrets) ?? []
        origins = section?.live.value("origins", .origins) ?? .all
        self.rooms = rooms
        limits = surroundings.limits
    }

    package var openEntrances: [String] { rooms.entrances(by: "HTTP") { $0.isOpen } }

    package func serves(_ room: RoomName) -> Bool { isOn && rooms[room] != nil }

    package func message(for event: RoomEvent, in room: RoomName) throws(Refusal) -> Bytes {
        guard let event = ServerEvent(event, in: room) else { throw .noMessage }
        return event.data
    }

    package func token(for request: TokenRequest) throws(Refusal) -> String {
        guard serves(request.room), let secret = tokens.secrets.first else { throw request.unserved(by: Self.id) }
        return UserToken.sign(request, with: secret)
    }

    package func place(of address: DoorAddress) throws(Refusal) -> Place { throw Self.hasNoTopics }

    package func check(_ event: DoorEvent) throws(Refusal) { throw Self.hasNoTopics }

    package var canBeOpen: Bool { true }

    package func checkAnnouncement(named name: String, in room: RoomName) throws(Refusal) {
        if ServerEvent.takenNames.contains(name) { throw .takenName(name, by: "an event stream") }
    }

    package func open(in context: DoorContext) -> (any Door)? { isOn ? WebDoor(self, in: context) : nil }

    private static let hasNoTopics = Refusal("the http door has only signals, which go on their rooms' topics")
}
