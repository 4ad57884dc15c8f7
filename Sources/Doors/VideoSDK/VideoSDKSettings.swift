import Crypto
import Formats
import Signals

/// The `videosdk` section of bridge.yml, and the `videosdk.room` entry of each room.
package struct VideoSDKSettings: Equatable, Sendable {
    /// Any of them verifies participants' tokens. Without one the door is off, and only `likes` has a use.
    package var secrets: [Secret] = []
    /// The reactions that stand for a like.
    package var likes = VideoSDKFormat.defaultLikes
    package let rooms: RoomCatalog<VideoSDKRoom>
    let roomIDs: RoomDirectory
    package var limits = AppLimits()
    package var history = HistoryLimits()

    package init(rooms: RoomCatalog<VideoSDKRoom>) {
        self.rooms = rooms
        roomIDs = RoomDirectory(rooms, by: \.id)
    }
}

package struct VideoSDKRoom: Equatable, Sendable {
    /// The room id that participants join.
    package var id: NameTemplate

    package init(id: NameTemplate) { self.id = id }
}
