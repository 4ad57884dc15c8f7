import Config
import Formats
import Net
import Posts
import Rooms
import Signals
import Telemetry
import Text

/// All that the gateway knows of one app protocol. A value of it is that door's part of bridge.yml.
///
/// What every door has is done for it: `send` and `receive` under each room, the guard on `demo-secret`, and that
/// turning it on or off needs a restart.
package protocol DoorModule: DoorRules, SendableMetatype {
    /// What it has under each of `rooms`.
    associatedtype RoomEntry: Equatable, Sendable

    /// Also the name of its sections.
    static var id: DoorID { get }
    /// Its own keys under `limits`, each a count.
    static var limitKeys: [String] { get }
    /// What `gangway generate` can print for it, by name. Each is given the gateway's version.
    static var documents: [String: (String) -> String] { get }

    static func readRoom(_ section: Section, naming: inout RoomNaming) -> RoomEntry?

    /// `section` is nil if the file has none for this door.
    init(_ section: Section?, rooms: RoomCatalog<RoomEntry>, surroundings: DoorSurroundings)

    var isOn: Bool { get }
    /// What it is after a reload that would turn it on or off.
    func staying(despite wanted: Self) -> Self
    /// The ways into a room that need no credentials, each in words that follow "anyone can enter".
    var openEntrances: [String] { get }
    /// What tells its app from another, if it serves one. It is no secret.
    var appID: String? { get }
    /// Whether the leader tells a backend of all that its apps send, and so must miss none of it.
    var reportsWhatAppsSend: Bool { get }
    /// Loads every certificate file as serving would.
    func checkCertificates() throws(NetProblem)

    /// Tells the format of the same name what this door calls things in a room. Nil is the template.
    func describe(_ room: RoomName?, in context: inout FormatContext)
    func serves(_ room: RoomName) -> Bool
    /// What its apps are sent for an event that the room's policy lets through. Throws why they are sent nothing.
    func message(for event: RoomEvent, in room: RoomName) throws(Refusal) -> Bytes
    /// The same for apps that follow one user, where it has those.
    func messageForFollowers(of event: RoomEvent, in room: RoomName) -> Bytes?

    /// Throws why it can make none.
    func token(for request: TokenRequest) throws(Refusal) -> String

    /// Nil if it has nothing to do.
    func open(in context: DoorContext) -> (any Door)?
}

extension DoorModule {
    package static var limitKeys: [String] { [] }
    package static var documents: [String: (String) -> String] { [:] }

    package var appID: String? { nil }
    package var reportsWhatAppsSend: Bool { false }
    package func staying(despite wanted: Self) -> Self { self }
    package func checkCertificates() throws(NetProblem) {}
    package func describe(_ room: RoomName?, in context: inout FormatContext) {}
    package func messageForFollowers(of event: RoomEvent, in room: RoomName) -> Bytes? { nil }
}

/// A door at work.
package protocol Door: HTTPHandler {
    associatedtype Module: DoorModule

    /// Takes its new settings, and closes only the sockets for which those have no place.
    func apply(_ module: Module)
    /// One for each socket, which closes it in the way that makes its client reconnect.
    var dismissals: [() -> Void] { get }
    /// Does that to every socket, and to any that comes later.
    func shutDown()
}

extension Door {
    package var dismissals: [() -> Void] { [] }

    package func applyOwn(among doors: DoorSettings) { doors.module(Module.self).map(apply) }
}

/// What a door's section needs from the rest of the file.
package struct DoorSurroundings {
    package let limits: AppLimits
    /// Those of its `limitKeys` that the file has.
    package let ownLimits: [String: Int]
    /// Lets a check against the rooms keep quiet when they are already known to be wrong.
    package let roomsHaveProblems: Bool
}

/// What a door is given when it opens.
package struct DoorContext {
    package let hub: Hub
    package let posts: PostOffice
    package let loop: EventLoop
    package let log: Log
    package let metrics: Metrics

    package init(hub: Hub, posts: PostOffice, loop: EventLoop, log: Log, metrics: Metrics) {
        self.hub = hub
        self.posts = posts
        self.loop = loop
        self.log = log
        self.metrics = metrics
    }
}

extension Refusal {
    package static var noMessage: Refusal { Refusal("this door has no message for it") }
}
