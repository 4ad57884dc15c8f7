import Crypto
import JSON
import Signals
import Time

extension Command {
    static let token = Command(
        name: "token", summary: "Make a token that lets one user into one room",
        flags: [.config, .door, .user, .room, .name, .seconds],
        example: "gangway token --door socketio --user ana --room lobby"
    ) { arguments throws(UsageError) in
        let door: Door = try arguments.choice(.door) ?? .socketio
        guard let user = try arguments.value(.user, rule: UserID.rule, UserID.init) else {
            throw UsageError("--user is missing.")
        }
        let room = try arguments.value(.room, rule: RoomName.rule, RoomName.init) ?? .lobby
        let lifetime = try arguments.value(.seconds, rule: "give a positive whole number") {
            UInt32($0).flatMap { $0 > 0 ? Int($0) : nil }
        }
        guard let configuration = arguments.loadConfiguration() else { return ExitStatus.badUsage }
        let expiry = Int(Clock.wall.seconds) + (lifetime ?? 3600)

        let claims: JSONObject
        let secret: Secret?
        switch door {
        case .pusher:
            throw UsageError("Pusher has no tokens: its server SDKs sign each subscription with pusher.secret.")
        case .socketio:
            secret = configuration.socketio?.rooms[room] == nil ? nil : configuration.socketio?.secret
            claims = ["sub": user, "room": room, "name": arguments[.name], "exp": expiry]
        case .videosdk:
            let id = configuration.videosdk?.rooms[room]?.id.filled(room: room)
            secret = id == nil ? nil : configuration.videosdk?.secret
            claims = ["permissions": ["allow_join"], "roomId": id, "participantId": user, "exp": expiry]
        }
        guard let secret else {
            throw UsageError("\(arguments.configPath) needs \(door).secret, and a \(door) entry for the room \(room).")
        }
        return Console.print(WebToken.sign(claims, with: secret))
    }
}

extension Flag {
    fileprivate static let door = Flag(name: "--door", placeholder: "DOOR", help: "socketio (the default) or videosdk")
    fileprivate static let user = Flag(name: "--user", placeholder: "USER", isRequired: true, help: "Whom it lets in")
    fileprivate static let room = Flag(name: "--room", placeholder: "ROOM", help: "The room (default lobby)")
    fileprivate static let name = Flag(
        name: "--name", placeholder: "NAME", help: "What others see; VideoSDK apps give their own")
    fileprivate static let seconds = Flag(
        name: "--seconds", placeholder: "N", help: "How many seconds it is good for (default 3600)")
}
