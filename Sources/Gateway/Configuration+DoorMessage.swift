import Config
import Formats
import Signals

extension Configuration {
    /// What a door's apps are sent, or why they are sent nothing, for `gangway try` and the console.
    func message(of door: Door, for signal: Signal, in room: RoomName) -> String {
        let context = mqtt.formatContext(for: room)
        guard serves(room, by: door) else { return "nothing: the room does not have this door" }
        if door == .pusher, signal.kind == .location,
            let channel = pusher?.positionChannel(of: signal.user, in: room)
        {
            return PusherFormat.eventForFollowers(of: signal).frame(on: channel.text).text ?? ""
        } else if policies[door]?[room]?.receive.contains(signal.kind) == false {
            return "nothing: \(signal.kind) is not in the room's receive list"
        } else if door == .pusher, let entry = pusher?.rooms[room],
            (signal.kind == .like ? entry.likes : entry.presence) == nil
        {
            return "nothing: the room has no channel for it"
        }
        return Format(rawValue: door.rawValue)?.encode(signal, context: context)?.text
            ?? "nothing: this door has no message for it"
    }

    private func serves(_ room: RoomName, by door: Door) -> Bool {
        switch door {
        case .pusher: pusher?.rooms[room] != nil
        case .socketio: socketio?.rooms[room] != nil
        case .videosdk: relays[room] != nil || videosdk?.secret != nil && videosdk?.rooms[room] != nil
        }
    }
}
