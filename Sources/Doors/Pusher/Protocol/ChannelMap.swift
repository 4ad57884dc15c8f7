import Formats
import Signals
import Text

/// What each channel stands for, and which channels each room has.
struct ChannelMap: Equatable {
    private let likes: RoomDirectory
    private let presence: RoomDirectory
    private let positions: PositionChannels
    private let rooms: RoomCatalog<PusherRoom>

    init(_ rooms: RoomCatalog<PusherRoom>) {
        likes = RoomDirectory(rooms, by: \.likes)
        presence = RoomDirectory(rooms, by: \.presence)
        positions = PositionChannels(rooms)
        self.rooms = rooms
    }

    /// What the user's position channel shows of them.
    func followerView(of key: RoomUser) -> FollowerView {
        var view = FollowerView(of: key.user)
        view.showsPresence = false
        view.shownKeys = Set(rooms[key.room]?.shownKeys.map(ExactText.init) ?? [])
        view.zonePatterns = rooms[key.room]?.shownZones ?? []
        return view
    }

    func names(in room: RoomName?) -> EventNames { room.flatMap { rooms[$0]?.names } ?? EventNames() }

    func channel(_ role: PusherFormat.Channel, of room: RoomName) -> ChannelName? {
        directory(of: role).name(of: room).flatMap { ChannelName($0) }
    }

    func room(whose role: PusherFormat.Channel, is channel: ChannelName) -> RoomName? {
        directory(of: role).room(called: channel.text)
    }

    /// The signal that an event of this name is on this channel, if any. It is of the channel's `home`.
    func signal(named name: String, on channel: ChannelName) -> Signal.Kind? {
        [PusherFormat.Channel.likes, .presence].lazy.compactMap { role in
            self.room(whose: role, is: channel).flatMap {
                PusherFormat.kind(ofEvent: name, on: role, names: self.names(in: $0))
            }
        }.first
    }

    /// The same for a socket's event. A socket may like and react on either of a room's channels.
    func signal(ofClientEvent name: String, on channel: ChannelName) -> Signal.Kind? {
        if let usual = signal(named: name, on: channel) { return usual }
        guard let room = home(of: channel).room else { return nil }
        return [Signal.Kind.reaction, .like].first {
            PusherFormat.clientEvent(for: $0, names: names(in: room)).isExactly(name)
        }
    }

    /// Where a channel's own events, records and subscriber counts belong: the room that names it, if one does.
    func home(of channel: ChannelName) -> Place {
        (room(whose: .likes, is: channel) ?? room(whose: .presence, is: channel)).map(Place.room)
            ?? .door(channel.address)
    }

    /// Those of which it tells anything.
    func rooms(of channel: ChannelName) -> [RoomName] {
        [home(of: channel).room, roster(of: channel)?.room, position(on: channel)?.room].compactMap(\.self)
    }

    /// Where the members of a presence channel are counted. Nil for any other channel.
    func roster(of channel: ChannelName) -> Place? {
        guard channel.kind == .presence else { return nil }
        return room(whose: .presence, is: channel).map(Place.room) ?? .door(channel.address)
    }

    func presenceChannel(of place: Place) -> ChannelName? {
        switch place {
        case .room(let room): channel(.presence, of: room)
        case .door(let address): ChannelName(address).flatMap { roster(of: $0) == place ? $0 : nil }
        }
    }

    /// Whether it is the likes channel of a room that bridge.yml names, and not one that a template makes.
    func isOfNamedRoom(_ channel: ChannelName) -> Bool { likes.isNamed(channel.text) }

    /// Whose position a channel carries.
    func position(on channel: ChannelName) -> RoomUser? { positions.user(of: channel) }

    func positionChannel(of user: UserID, in room: RoomName) -> ChannelName? {
        positions.channel(of: RoomUser(user, in: room))
    }

    private func directory(of role: PusherFormat.Channel) -> RoomDirectory {
        switch role {
        case .likes: likes
        case .presence: presence
        }
    }
}
