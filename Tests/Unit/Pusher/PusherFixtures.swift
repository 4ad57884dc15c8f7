import Crypto
import Doors
import Signals

@testable import Pusher

extension PusherSettings {
    /// The credentials of the examples in Pusher's documentation, and the rooms of the default bridge.yml.
    static var example: PusherSettings {
        example(
            template: PusherRoom(likes: NameTemplate("likes-{room}"), presence: NameTemplate("presence-room-{room}")))
    }

    static func example(template: PusherRoom) -> PusherSettings {
        let lobby = PusherRoom(likes: NameTemplate("likes"), presence: NameTemplate("presence-chat"))
        var app = PusherSettings(
            appID: "3", key: "278d425bdf160c739803", secret: Secret("7ad3773142a6692b25b8"),
            rooms: RoomCatalog(named: [.lobby: lobby], template: template))
        app.clientEvents = true
        return app
    }
}

extension Caller {
    static var pusherApp: Caller { Caller(address: ClientAddress(octets: [192, 0, 2, 1]), isLocal: false) }
}

extension ChannelName {
    static func named(_ text: String) -> ChannelName { ChannelName(text)! }
}
