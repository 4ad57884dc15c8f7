import Formats
import Signals

extension RoomCatalog<PusherRoom> {
    func channel(_ role: PusherFormat.Channel, of room: RoomName) -> ChannelName? {
        guard let name = self[room]?.pattern(for: role)?.filled(room: room), let channel = ChannelName(name)
        else { return nil }
        // A named room keeps its channel, even if the template would give that name to another room.
        return self.room(whose: role, is: channel) == room ? channel : nil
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
        case .door(let address): ChannelName(address.name).flatMap { self.place(of: $0) == place ? $0 : nil }
        }
    }

    private func room(whose role: PusherFormat.Channel, is channel: ChannelName) -> RoomName? {
        room(called: channel.text) { $0.pattern(for: role) }
    }
}

extension PusherRoom {
    fileprivate func pattern(for role: PusherFormat.Channel) -> NamePattern? {
        switch role {
        case .likes: likes
        case .presence: presence
        }
    }
}
