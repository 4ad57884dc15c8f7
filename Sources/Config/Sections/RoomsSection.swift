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
    private(set) var policies: [Door: RoomCatalog<SignalPolicy>] = [:]
    private(set) var crowdRates = RoomCatalog<Int>()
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
            crowdRates.add(entry.section("crowd") { $0.require("rate", .integer(1...10_000)) }, for: room)
            var narrowed: [Door: SignalPolicy] = [:]
            func door<Entry>(_ door: Door, _ read: (Section) -> Entry?) -> Entry? {
                entry.section(door.rawValue) { section in
                    narrowed[door] = SignalPolicy(section)
                    return read(section)
                }
            }
            defer {
                if pusher[room: room]?.location != nil { narrowed[.pusher]?.receive.remove(.location) }
                for door in Door.allCases { policies[door, default: RoomCatalog()].add(narrowed[door], for: room) }
            }
            pusher.add(door(.pusher) { PusherRoom($0, &naming) }, for: room)
            socketio.add(door(.socketio) { SocketIORoom($0, &naming) }, for: room)
            let videoSDKRoom = door(.videosdk) { section in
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
            context.likesChannel = channels?.likes ?? context.likesChannel
            context.presenceChannel = channels?.presence ?? context.presenceChannel
            return context
        }
        return RoomCatalog(named: pusher.named.mapValues(context), template: context(pusher.template))
    }
}

extension RoomCatalog {
    fileprivate subscript(room room: RoomName?) -> Entry? { room.map { self[$0] } ?? template }

    fileprivate mutating func close(_ rooms: [RoomName]) {
        for room in rooms where named[room] == nil { add(nil, for: room) }
    }
}

extension SignalPolicy {
    fileprivate init(_ section: Section) {
        self.init()
        let signals = ValueType.list(of: .choice).map { Set<Signal.Kind>($0) }
        section.set(&send, "send", signals)
        section.set(&receive, "receive", signals)
    }
}
