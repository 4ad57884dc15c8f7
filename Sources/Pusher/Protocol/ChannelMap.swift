import Formats
import Signals

/// What each channel stands for, and which channels each room has.
struct ChannelMap: Equatable {
    private let likes: RoomDirectory
    private let presence: RoomDirectory
    private let positions: PositionChannels

    init(_ rooms: RoomCatalog<PusherRoom>) {
        likes = RoomDirectory(rooms, by: \.likes)
        presence = RoomDirectory(rooms, by: \.presence)
        positions = PositionChannels(rooms)
    }

    func channel(_ role: PusherFormat.Channel, of room: RoomName) -> ChannelName? {
        directory(of: role).name(of: room).flatMap { ChannelName($0) }
    }

    func room(whose role: PusherFormat.Channel, is channel: ChannelName) -> RoomName? {
        directory(of: role).room(called: channel.text)
    }

    /// The signal that an event's name and channel make it, if any.
    func meaning(of event: ChannelEvent) -> (kind: Signal.Kind, room: RoomName)? {
        for role in [PusherFormat.Channel.likes, .presence] {
            if let kind = PusherFormat.kind(ofEvent: event.name, on: role),
                let room = room(whose: role, is: event.channel)
            {
                return (kind, room)
            }
        }
        return nil
    }

    /// Where the members of a presence channel are counted.
    func place(of channel: ChannelName) -> Place {
        room(whose: .presence, is: channel).map(Place.room) ?? .door(channel.address)
    }

    func presenceChannel(of place: Place) -> ChannelName? {
        switch place {
        case .room(let room): channel(.presence, of: room)
        case .door(let address): ChannelName(address).flatMap { self.place(of: $0) == place ? $0 : nil }
        }
    }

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
