import Formats
import JSON
import Signals
import Testing
import Text

@Suite struct FormatTests {
    /// One signal as gangway, pusher, socketio and videosdk write it.
    private static let table: [[String]] = [
        [
            #"{"signal":"like","user":"ana"}"#,
            #"{"event":"like","channel":"likes","data":"{\"uuid\":\"ana\"}"}"#,
            #"["like",{"uuid":"ana"}]"#,
            #"{"topic":"REACTION","message":"❤️","senderId":"ana","senderName":"ana","payload":null}"#,
        ],
        [
            #"{"signal":"reaction","user":"ana","emoji":"🎉"}"#,
            #"{"event":"client-reaction","channel":"presence-chat","data":"{\"emoji\":\"🎉\"}","user_id":"ana"}"#,
            #"["reaction",{"user":"ana","emoji":"🎉"}]"#,
            #"{"topic":"REACTION","message":"🎉","senderId":"ana","senderName":"ana","payload":null}"#,
        ],
        [
            #"{"signal":"location","user":"a:b","lat":1.50,"lon":-2}"#,
            #"{"event":"client-location","channel":"presence-chat","data":"{\"lat\":1.50,\"lon\":-2}","user_id":"a:b"}"#,
            #"["update","a%3Ab:1.50,-2"]"#,
            #"{"topic":"LOCATION","message":"1.50,-2","senderId":"a:b","senderName":"a:b","payload":null}"#,
        ],
        [
            #"{"signal":"presence","user":"7","online":true}"#,
            #"{"event":"pusher_internal:member_added","channel":"presence-chat","data":"{\"user_id\":\"7\",\"user_info\":{\"name\":\"7\",\"id\":\"7\"}}"}"#,
            #"["join","7"]"#,
            #"{"event":"participant-joined","participant":{"id":"7","name":"7"}}"#,
        ],
        [
            #"{"signal":"presence","user":"7","online":false}"#,
            #"{"event":"pusher_internal:member_removed","channel":"presence-chat","data":"{\"user_id\":\"7\"}"}"#,
            #"["disappear","7"]"#,
            #"{"event":"participant-left","participant":{"id":"7","name":"7"}}"#,
        ],
    ]

    private func translate(_ payload: String, from source: Format, to target: Format) throws -> [String?] {
        try source.decode(Bytes(payload), context: FormatContext()).map {
            target.encode($0, context: FormatContext())?.text
        }
    }

    @Test("Each signal is written in each format, and read back from it", arguments: table)
    func cells(row: [String]) throws {
        let signal = try #require(Format.gangway.decode(Bytes(row[0]), context: FormatContext()).first)
        for (format, payload) in zip([Format.gangway, .pusher, .socketio, .videosdk], row) {
            #expect(format.encode(signal, context: FormatContext())?.text == payload)
            #expect(try format.decode(Bytes(payload), context: FormatContext()).map(\.user) == [signal.user])
            #expect(try translate(payload, from: format, to: .socketio) == [row[2]])
        }
    }

    @Test(
        "Our form and the three apps' round-trip any user's signal",
        arguments: [Format.gangway, .pusher, .socketio, .videosdk])
    func roundTrip(format: Format) throws {
        var random = SeededGenerator(seed: 7)
        for _ in 0..<300 {
            func coordinate(_ limit: Int) throws -> JSONNumber {
                try #require(JSONNumber(digits: "\(random.number(1 - limit...limit - 1)).\(random.number(1...999))0"))
            }
            let bodies: [Signal.Body] = [
                .like(emoji: format == .videosdk ? "❤️" : nil), .reaction(emoji: random.pick(["🎉", "👍🏽", "hold"])),
                .presence(online: random.chance(0.5)),
                .location(Position(lat: try coordinate(90), lon: try coordinate(180))),
            ]
            let signal = Signal(random.pick(bodies), user: try #require(UserID(random.awkwardText())))
            let payload = try #require(format.encode(signal, context: FormatContext()))
            let read = try format.decode(payload, context: FormatContext())
            #expect(read.map(\.user) == [signal.user])
            #expect(read.map(\.body) == [signal.body])
        }
    }

    @Test("Only Socket.IO has a word for a position that has ended")
    func endedPosition() {
        let ended = Signal(.location(nil), user: .anonymous)
        #expect(Format.socketio.encode(ended, context: FormatContext())?.text == #"["disappear","anonymous"]"#)
        #expect(Format.pusher.encode(ended, context: FormatContext()) == nil)
        #expect(Format.videosdk.encode(ended, context: FormatContext()) == nil)
    }

    @Test("A Pusher event's other fields cross the broker and reappear, and none is taken for ours")
    func pusherFields() throws {
        let data = #"{"uuid":"ana","emoji":"👍","via":"x","time":1798189200,"room":"k","name":"N","data":{"a":1}}"#
        let like = try PusherFormat.signal(.like, data: Bytes(data), user: nil, limits: AppLimits())
        #expect(like.via == "pusher" && like.time == nil && like.name == nil)
        var heard = try SignalPayload.read(
            SignalPayload.write(like, room: .lobby), as: .like, user: nil, limits: AppLimits())
        heard.enter(by: .pusher)
        #expect(PusherFormat.event(for: heard)?.data == data)
    }

    @Test("A sender's other fields cannot replace the user that apps see")
    func impersonation() throws {
        let like = #"{"signal":"like","user":"ana","data":{"uuid":"bo"}}"#
        #expect(try translate(like, from: .gangway, to: .socketio) == [#"["like",{"uuid":"ana"}]"#])
        let signal = try SocketIOFormat.signal(.location, argument: .string("bo:1,2"), user: UserID("ana"))
        #expect(signal.user.text == "ana")
    }

    @Test("A member's user_info is strings only, unless they came by Pusher")
    func userInfo() throws {
        let info = try JSONValue(parsing: #"{"age":31,"tags":["a"],"gone":null}"#)
        var member = Signal(.presence(online: true), user: .anonymous, info: info)
        #expect(
            PusherFormat.userInfo(of: member)?.text
                == #"{"name":"anonymous","id":"anonymous","age":"31","tags":"[\"a\"]"}"#)
        member.enter(by: .pusher)
        #expect(PusherFormat.userInfo(of: member) == info)
    }

    @Test("A Pusher roster is one presence for each member")
    func roster() throws {
        let frame =
            #"{"event":"pusher_internal:subscription_succeeded","data":{"presence":{"hash":{"a":null,"b":{}}}}}"#
        #expect(try translate(frame, from: .pusher, to: .socketio) == [#"["join","a"]"#, #"["join","b"]"#])
    }

    @Test(
        "No two users share a name on Socket.IO",
        arguments: ["a:b", "a%3Ab", "a%253Ab", "100%", "%:", "%25:", ":\u{301}"])
    func socketIONames(id: String) throws {
        let join = Signal(.presence(online: true), user: try #require(UserID(id)), door: .socketio)
        let event = try #require(Format.socketio.encode(join, context: FormatContext()))
        #expect(!event.contains(UInt8(ascii: ":")))
        #expect(try Format.socketio.decode(event, context: FormatContext()) == [join])
    }

    @Test("A Socket.IO event may come with its packet's prefix")
    func socketIOPacket() throws {
        #expect(try translate(#"42/vans,["join","a"]"#, from: .socketio, to: .socketio) == [#"["join","a"]"#])
    }

    @Test(
        "A VideoSDK reaction is a like if it is listed, with or without the variation selector",
        arguments: [
            ("❤️", ["❤️"], true), ("❤", ["❤️"], true), ("👍", ["❤", "👍"], true), ("❤️", [], false), ("❤️‍🔥", ["❤️"], false),
        ])
    func videoSDKLikes(emoji: String, likes: [String], isLike: Bool) throws {
        let signal = try VideoSDKFormat.signal(
            from: PubSubMessage(topic: "REACTION", message: emoji), user: nil, likes: likes)
        #expect(signal?.body == (isLike ? .like(emoji: emoji) : .reaction(emoji: emoji)))
    }

    @Test("A VideoSDK message keeps its id, time, sender and payload")
    func videoSDKMessage() throws {
        let message = """
            {"id":"m","topic":"REACTION","message":"🔥","senderId":"a","senderName":"Ana",\
            "timestamp":"2026-12-25T09:00:00.000Z","payload":{"x":1}}
            """
        #expect(try translate(message, from: .videosdk, to: .videosdk) == [message])
    }

    @Test(
        "What is no signal is refused with its cause",
        arguments: [
            (Format.gangway, "🎉", "which signal"), (.pusher, "[]", "not a Pusher frame"),
            (.pusher, #"{"event":"shipped"}"#, "'shipped'"),
            (.pusher, #"{"event":"client-location","data":{"lat":1,"lon":2}}"#, "needs a user"),
            (.pusher, #"{"event":"client-location","data":"","user_id":"ana"}"#, "no coordinates"),
            (.pusher, #"{"event":"like","data":"well done"}"#, "not an object"),
            (.pusher, #"{"event":"like","data":[1]}"#, "not an object"),
            (.videosdk, #"{"topic":"LOCATION","message":"","senderId":"ana"}"#, "no coordinates"),
            (.pusher, #"{"event":"pusher_internal:member_added"}"#, "user_id is missing"),
            (.socketio, "[]", "not a Socket.IO event"), (.socketio, #"["presence",1]"#, "'presence'"),
            (.socketio, #"["reaction"]"#, "no emoji"), (.socketio, #"["join"]"#, "needs a user"),
            (.videosdk, #"{"topic":"CHAT","message":"hi"}"#, "'CHAT'"), (.videosdk, "{}", "not a VideoSDK message"),
        ])
    func refusals(format: Format, payload: String, cause: String) {
        let refusal = #expect(throws: Refusal.self) { try format.decode(Bytes(payload), context: FormatContext()) }
        #expect(refusal?.description.contains(cause) == true)
    }
}
