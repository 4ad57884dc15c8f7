import Crypto
import Doors
import Gateway
import JSON
import Signals
import Time

extension Command {
    static let token = Command(
        name: "token", summary: "Make a token that lets one user into one room, or shows one user",
        flags: [.config, .door, .user, .room, .name, .track, .follow, .show, .zone, .seconds],
        example: "gangway token --door socketio --user ana --room lobby"
    ) { arguments throws(UsageError) in
        let doors = Configuration.doorModules.map { $0.id }
        let choices = "the choices are " + doors.map(\.description).joined(separator: ", ")
        let door =
            try arguments.value(.door, rule: choices) { name in doors.first { $0 == DoorID(name.lowercased()) } }
            ?? (arguments.has(.track) || arguments.has(.follow) ? DoorID("http") : .socketio)
        let user = try arguments.value(.user, rule: UserID.rule, UserID.init)
        let followed = try arguments.value(.follow, rule: UserID.rule, UserID.init)
        guard user != nil || followed != nil else { throw UsageError("--user is missing.") }
        if followed == nil, let flag = [Flag.show, .zone].first(where: arguments.has) {
            throw UsageError("\(flag.name) needs --follow.")
        }
        if arguments.has(.track), followed != nil || door != DoorID("http") {
            throw UsageError("--track is only for --door http, and not with --follow.")
        }
        let room = try arguments.value(.room, rule: RoomName.rule, RoomName.init) ?? .lobby
        let lifetime = try arguments.value(.seconds, rule: "give a positive whole number") {
            UInt32($0).flatMap { $0 > 0 ? Int($0) : nil }
        }
        guard let configuration = arguments.loadConfiguration() else { return ExitStatus.badUsage }
        let expiry = Int(Clock.wall.seconds) + (lifetime ?? 3600)
        var request = TokenRequest(user: user, followed: followed, room: room, name: arguments[.name], expiry: expiry)
        request.isTracker = arguments.has(.track)
        request.shownKeys = arguments.all(.show)
        request.shownZones = arguments.all(.zone)
        guard let module = configuration.doors.all.first(where: { $0.id == door })?.module else {
            return ExitStatus.failure
        }
        do { return Console.print(try module.token(for: request)) } catch {
            throw UsageError("\(arguments.configPath): \(error).")
        }
    }
}

extension Flag {
    fileprivate static let door = Flag(
        name: "--door", placeholder: "DOOR",
        help: "Its section in bridge.yml (default socketio, or http with --track or --follow)")
    fileprivate static let user = Flag(name: "--user", placeholder: "USER", help: "Whom it lets in")
    fileprivate static let follow = Flag(
        name: "--follow", placeholder: "USER", help: "The one user whom its holder may see")
    fileprivate static let track = Flag(
        name: "--track", help: "Its holder only reports their own position and presence, and reads nothing")
    fileprivate static let show = Flag(
        name: "--show", placeholder: "KEY", isRepeatable: true, help: "With --follow: a key of data or info to show")
    fileprivate static let zone = Flag(
        name: "--zone", placeholder: "ZONE", isRepeatable: true,
        help: "With --follow: a zone to show, in which * stands for any text")
    fileprivate static let room = Flag(name: "--room", placeholder: "ROOM", help: "The room (default lobby)")
    fileprivate static let name = Flag(
        name: "--name", placeholder: "NAME", help: "What others see")
    fileprivate static let seconds = Flag(
        name: "--seconds", placeholder: "N", help: "How many seconds it is good for (default 3600)")
}
