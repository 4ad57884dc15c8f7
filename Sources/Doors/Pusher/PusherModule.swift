import Config
import Crypto
import Doors
import Formats
import Net
import Rooms
import Signals
import Text

/// The Pusher door, as the gateway knows it.
package struct PusherModule: DoorModule {
    package static let id = DoorID.pusher
    package static let limitKeys = ["guests", "public_channels"]

    package let isOn: Bool
    let settings: PusherSettings

    package static func readRoom(_ section: Section, naming: inout RoomNaming) -> PusherRoom? {
        PusherRoom(section, &naming)
    }

    package init(_ section: Section?, rooms: RoomCatalog<PusherRoom>, surroundings: DoorSurroundings) {
        var settings = PusherSettings(appID: "", key: "", secret: Secret(""), rooms: rooms)
        if let section { settings.read(section, surroundings) }
        self.settings = settings
        isOn = section != nil
    }

    package var openEntrances: [String] { settings.guestRoom.map { ["room \($0) as a Pusher guest"] } ?? [] }

    package var appID: String? { settings.appID }

    package var reportsWhatAppsSend: Bool { settings.webhooks.contains { $0.events.contains(.clientEvent) } }

    package func checkCertificates() throws(NetProblem) {
        for webhook in settings.webhooks { try webhook.target.checkCertificates() }
    }

    package func describe(_ room: RoomName?, in context: inout FormatContext) {
        let entry = room.map { settings.rooms[$0] } ?? settings.rooms.template
        context.likesChannel = entry?.likes ?? context.likesChannel
        context.pusherNames = entry?.names ?? context.pusherNames
        context.presenceChannel = entry?.presence ?? context.presenceChannel
    }

    package func serves(_ room: RoomName) -> Bool { isOn && settings.rooms[room] != nil }

    package func message(for event: RoomEvent, in room: RoomName) throws(Refusal) -> Bytes {
        let names = settings.channels.names(in: room)
        guard let channel = settings.channels.channel(event.channelRole(under: names), of: room) else {
            throw Refusal("the room has no channel for it")
        }
        guard let frame = event.frame(on: channel, names: names) else { throw .noMessage }
        return frame
    }

    package func messageForFollowers(of event: RoomEvent, in room: RoomName) -> Bytes? {
        guard let user = event.signal?.user, let channel = settings.channels.positionChannel(of: user, in: room) else {
            return nil
        }
        let view = settings.channels.followerView(of: RoomUser(user, in: room))
        return event.shown(to: view)?.frameForFollowers(on: channel, names: settings.channels.names(in: room))
    }

    package func token(for request: TokenRequest) throws(Refusal) -> String {
        throw Refusal("Pusher has no tokens: its server SDKs sign each subscription with pusher.secret")
    }

    package func open(in context: DoorContext) -> (any Door)? { isOn ? PusherDoor(settings, in: context) : nil }
}

extension PusherModule: DoorRules {
    package func place(of address: DoorAddress) throws(Refusal) -> Place {
        if UserAddress.user(at: address) != nil { return .door(address) }
        guard let channel = ChannelName(address) else { throw Refusal(ChannelName.rule) }
        return settings.channels.home(of: channel)
    }

    package func check(_ event: DoorEvent) throws(Refusal) {
        guard UserAddress.user(at: event.address) == nil else { return try UserAddress.check(event) }
        _ = try ChannelEvent(event, limits: settings.limits)
    }

    package func signal(namedBy event: DoorEvent) -> Signal.Kind? {
        guard let channel = ChannelName(event.address) else { return nil }
        guard event.except != nil else { return settings.channels.signal(named: event.name, on: channel) }
        return settings.channels.signal(ofClientEvent: event.name, on: channel)
    }

    package func emoji(in event: DoorEvent) -> String? {
        let signal = try? PusherFormat.signal(.reaction, data: event.payload, user: .anonymous, limits: settings.limits)
        return if case .reaction(let emoji) = signal?.body { emoji } else { nil }
    }

    /// Positions that have channels of their own are kept off the presence channel.
    package func narrow(_ policy: inout SignalPolicy, in room: RoomName) {
        if settings.rooms[room]?.location != nil { policy.receive.remove(.location) }
    }

    package func checkAnnouncement(named name: String, in room: RoomName) throws(Refusal) {
        let names = settings.channels.names(in: room)
        let isTaken =
            name.begins(with: "client-") || [PusherFormat.like, PusherFormat.stats].contains { names[$0] == name }
        if isTaken || (try? ChannelEvent.check(name: name)) == nil { throw .takenName(name, by: "Pusher") }
    }

    package func hasRoster(at address: DoorAddress) -> Bool {
        ChannelName(address).flatMap(settings.channels.roster) == .door(address)
    }

    package var recordKinds: [DoorRecordKind] {
        [ChannelCache.recordKind(settings), GuestList.recordKind(settings), Webhooks.missRecordKind]
    }
}
