import Doors
import Net
import Signals
import Time

/// The `socketio` section of the configuration, and that of each room.
package struct SocketIOSettings: Equatable, Sendable {
    package var tokens = TokenSettings()
    package let rooms: RoomCatalog<SocketIORoom>
    let namespaces: RoomDirectory
    package var limits: AppLimits
    package var pingInterval: Seconds
    package var pingTimeout: Seconds
    /// How long a session may stay without entering a namespace.
    package var connectTimeout: Seconds
    package var origins = AllowedOrigins.all

    package init(
        rooms: RoomCatalog<SocketIORoom> = RoomCatalog(), limits: AppLimits = AppLimits(),
        pingInterval: Seconds = 25, pingTimeout: Seconds = 20, connectTimeout: Seconds = 45
    ) {
        self.rooms = rooms
        namespaces = RoomDirectory(rooms, by: \.namespace)
        self.limits = limits
        self.pingInterval = pingInterval
        self.pingTimeout = pingTimeout
        self.connectTimeout = connectTimeout
    }
}
