import Crypto
import Signals

@testable import Pusher

extension PusherSettings {
    /// The credentials of the examples in Pusher's documentation, and the rooms of the default bridge.yml.
    static var example: PusherSettings {
        var app = PusherSettings(appID: "3", key: "278d425bdf160c739803", secret: Secret("7ad3773142a6692b25b8"))
        app.clientEvents = true
        app.rooms = RoomCatalog(
            named: [.lobby: PusherRoom(likes: NamePattern("likes"), presence: NamePattern("presence-chat"))],
            template: PusherRoom(likes: NamePattern("likes-{room}"), presence: NamePattern("presence-room-{room}")))
        return app
    }
}

extension ChannelName {
    static func named(_ text: String) -> ChannelName { ChannelName(text)! }
}
