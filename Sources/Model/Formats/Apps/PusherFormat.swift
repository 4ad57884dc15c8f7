import JSON
import Signals
import Text

/// Signals as Pusher apps know them: events on a room's two channels.
package enum PusherFormat {
    package enum Channel: Sendable {
        case likes, presence
    }

    package struct Event: Equatable, Sendable {
        package var channel: Channel
        package var name: String
        /// JSON, which travels as a string.
        package var data: String
        /// The sender of a client event.
        package var userID: UserID?

        /// What a subscriber receives.
        package func frame(on channel: String) -> Bytes {
            JSONValue.object(["event": name, "channel": channel, "data": data, "user_id": userID]).encoded()
        }
    }

    package static let like = "like"
    package static let reaction = "client-reaction"
    package static let location = "client-location"
    package static let stats = "stats"
    package static let zone = "client-zone"
    package static let locationEnded = "client-location-ended"
    package static let memberAdded = "pusher_internal:member_added"
    package static let memberRemoved = "pusher_internal:member_removed"

    /// Nil for a position that has ended: see `endOfPosition`.
    package static func event(for signal: Signal, names: EventNames = EventNames()) -> Event? {
        var data = JSONObject()
        switch signal.body {
        case .like(let emoji):
            data.add("uuid", signal.user)
            if signal.door == .pusher { data.add("emoji", emoji) }
            let channel = likesChannel(under: names)
            return Event(
                channel: channel, name: names[like], data: data.followed(by: signal.data).text,
                userID: channel == .presence ? signal.user : nil)
        case .reaction(let emoji): data.add("emoji", emoji)
        case .location(let position?): data.add(position)
        case .location(nil): return nil
        case .presence(let online):
            data.add("user_id", signal.user)
            if online { data.add("user_info", userInfo(of: signal)) }
            return Event(channel: .presence, name: online ? memberAdded : memberRemoved, data: data.text)
        }
        let name = names[signal.kind == .reaction ? reaction : location]
        return Event(channel: .presence, name: name, data: data.followed(by: signal.data).text, userID: signal.user)
    }

    /// A socket can send only a client event, and only there does one say who sent it.
    package static func likesChannel(under names: EventNames) -> Channel {
        names[like].begins(with: "client-") ? .presence : .likes
    }

    /// The name under which a socket sends a like or a reaction.
    package static func clientEvent(for kind: Signal.Kind, names: EventNames) -> String {
        guard kind == .like else { return names[reaction] }
        return likesChannel(under: names) == .presence ? names[like] : "client-like"
    }

    package static func endOfPosition(of user: UserID) -> Event {
        Event(channel: .presence, name: locationEnded, data: JSONValue.object(["user_id": user]).text, userID: user)
    }

    package static func event(for crossing: ZoneCrossing) -> Event {
        Event(channel: .presence, name: zone, data: crossing.fieldsForApps.text, userID: crossing.user)
    }

    /// A Pusher member's own `user_info`, untouched. Anyone else's is strings only, because apps cast it to
    /// `[String: String]`. It has a `name`, and the `id` by which Laravel Echo's apps tell members apart.
    package static func userInfo(of member: Signal) -> JSONValue? {
        guard member.door != .pusher else { return member.info }
        let fields = (member.info?.object?.fields ?? []).filter { $0.value != .null }
        let strings = JSONObject(fields: fields.map { .init($0.key, .string($0.value.plainText)) })
        let name: JSONObject = [
            "name": member.name ?? strings["name"]?.string ?? member.user.text, "id": strings["id"] ?? member.user.json,
        ]
        return name.followed(by: strings).json
    }

    /// The signal that an event of this name is, if it comes on this channel of a room.
    package static func kind(ofEvent name: String, on channel: Channel, names: EventNames) -> Signal.Kind? {
        if name.isExactly(names[like]) { return channel == likesChannel(under: names) ? .like : nil }
        guard channel == .presence else { return nil }
        return name.isExactly(names[reaction]) ? .reaction : name.isExactly(names[location]) ? .location : nil
    }

    /// Reads an event's data. `user` is the member who sent a client event; without one, the data names the user.
    package static func signal(
        _ kind: Signal.Kind, data: Bytes, user: UserID?, limits: AppLimits
    ) throws(Refusal) -> Signal {
        let value = try JSONValue(payload: data, limits: limits)
        // A like has a place for an object's fields and for nothing else, so other data would be lost.
        guard kind != .like || value.object != nil || value.isEmptyPayload else {
            throw Refusal(#"the data is not an object such as {"uuid":"ana"}"#)
        }
        var signal = try SignalReader(kind: kind, user: user, source: .app).read(value)
        // Apps know their own likes by `uuid`, so it wins over a `user` beside it. The reader takes both in any case.
        if kind == .like, user == nil, var others = value.object,
            let key = others["uuid"] != nil
                ? "uuid" : others.fields.map(\.key).first(where: { $0.lowercased() == "uuid" }),
            let uuid = others[key], uuid != .null
        {
            guard let liker = uuid.identifier.flatMap(UserID.init) else { throw Refusal("uuid: " + UserID.rule) }
            others[key] = nil
            if signal.user != liker || others.value(ignoringCase: "user") != nil {
                signal.body = .like()
                signal.user = liker
                signal.data = others
            }
        }
        signal.enter(by: .pusher)
        return signal
    }

    /// Reads the `channel_data` of a subscription to a presence channel.
    package static func member(channelData: JSONValue) throws(Refusal) -> Signal {
        guard let id = channelData["user_id"]?.identifier else { throw Refusal("user_id is missing") }
        guard let user = UserID(id) else { throw Refusal(UserID.rule) }
        let info = channelData["user_info"].flatMap { $0 == .null ? nil : $0 }
        return Signal(
            .presence(online: true), user: user, name: info?["name"]?.identifier, info: info, door: .pusher)
    }
}

extension PusherFormat {
    static let format = Format("pusher", read: read, write: encode, isForApps: true)

    private static func encode(_ signal: Signal, context: FormatContext) -> Bytes? {
        guard let event = event(for: signal, names: context.pusherNames) else { return nil }
        let channel = event.channel == .likes ? context.likesChannel : context.presenceChannel
        return event.frame(on: channel.filled(room: context.room))
    }

    /// Reads a frame, or the body of a call to the HTTP API, whichever channel it names.
    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        let frame = payload.value
        let context = payload.context
        guard let name = (frame["event"] ?? frame["name"])?.string else {
            throw Refusal(#"not a Pusher frame such as {"event":"like","data":{"uuid":"ana"}}"#)
        }
        let data = frame["data"].map { $0.string.map { Bytes($0) } ?? $0.encoded() } ?? []
        let names = context.pusherNames
        if let kind = kind(ofEvent: name, on: .likes, names: names) ?? kind(ofEvent: name, on: .presence, names: names)
        {
            var user = context.user
            if let sender = frame["user_id"]?.identifier {
                user = try SignalReader(kind: kind, user: user, source: .app).speaker(claimed: sender)
            }
            return [.signal(try signal(kind, data: data, user: user, limits: context.limits))]
        }
        switch name {
        case memberAdded, memberRemoved:
            var member = try member(channelData: JSONValue(payload: data, limits: context.limits))
            member.body = .presence(online: name == memberAdded)
            member.user = context.user ?? member.user
            return [.signal(member)]
        case "pusher_internal:subscription_succeeded":
            let roster = try JSONValue(payload: data, limits: context.limits)["presence"]?["hash"]?.object?.fields ?? []
            return try roster.map { entry throws(Refusal) in
                var member = try member(channelData: .object(["user_id": entry.key, "user_info": entry.value]))
                member.user = context.user ?? member.user
                return .signal(member)
            }
        default:
            return [
                .skipped(
                    "the event '\(name.excerpt)' is not \(names[like]), \(names[reaction]), \(names[location]) or a change of members"
                )
            ]
        }
    }
}
