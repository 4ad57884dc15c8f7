import Formats
import Pusher
import Signals
import SocketIO
import VideoSDK

/// The `rooms` section, as one catalog a door.
struct RoomTable {
    private(set) var pusher = RoomCatalog<PusherRoom>()
    private(set) var socketio = RoomCatalog<SocketIORoom>()
    private(set) var videosdk = RoomCatalog<VideoSDKRoom>()
    private(set) var relays: [RoomName: RelaySettings] = [:]
    private(set) var hasProblems = false

    init() {}

    init(_ section: Section) {
        var naming = RoomNaming()
        section.eachSection { name, entry in
            let room = RoomName(name)
            let isLegal = room != nil || name == "{room}"
            if !isLegal {
                section.complain(about: name, "is no room name", "Use \"{room}\" or a name: \(RoomName.rule).")
            }
            naming.begin(room: room, isLegal: isLegal)
            pusher.add(entry.section("pusher") { PusherRoom($0, &naming) }, for: room)
            socketio.add(entry.section("socketio") { SocketIORoom($0, &naming) }, for: room)
            let videoSDKRoom = entry.section("videosdk") { section in
                let relay = section.section("relay", RelaySettings.init)
                if let room {
                    relays[room] = relay
                } else if isLegal, section.has("relay") {
                    section.complain(about: "relay", "is in the template", "Move it to a named room.")
                }
                return VideoSDKRoom(section, &naming)
            }
            videosdk.add(videoSDKRoom, for: room)
        }
        pusher.close(naming.shadowedRooms(of: .pusher))
        socketio.close(naming.shadowedRooms(of: .socketio))
        videosdk.close(naming.shadowedRooms(of: .videosdk))
        hasProblems = section.hasProblems
    }

    func formats(limits: AppLimits, videoSDKLikes: [String]?) -> RoomCatalog<FormatContext> {
        func context(_ channels: PusherRoom?) -> FormatContext {
            var context = FormatContext()
            context.limits = limits
            context.videoSDKLikes = videoSDKLikes ?? context.videoSDKLikes
            context.likesChannel = channels?.likes?.description ?? context.likesChannel
            context.presenceChannel = channels?.presence?.description ?? context.presenceChannel
            return context
        }
        return RoomCatalog(named: pusher.named.mapValues(context), template: context(pusher.template))
    }
}

extension RoomCatalog {
    fileprivate mutating func close(_ rooms: [RoomName]) {
        for room in rooms where named[room] == nil { add(nil, for: room) }
    }

    fileprivate mutating func add(_ entry: Entry?, for room: RoomName?) {
        if let room { named[room] = .some(entry) } else { template = entry }
    }
}
