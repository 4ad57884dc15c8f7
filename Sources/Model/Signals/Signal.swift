import JSON
import Time

/// One thing that a user did, in no protocol's format.
package struct Signal: Equatable, Sendable {
    package enum Kind: String, CaseIterable, Sendable {
        case like, reaction, presence, location
    }

    package enum Body: Equatable, Sendable {
        case like(emoji: String? = nil)
        case reaction(emoji: String)
        case presence(online: Bool)
        /// Nil when the position has ended. Boxed, since every member is a signal and a position is large.
        indirect case location(Position?)
    }

    package var body: Body
    package var user: UserID
    package var name: String?
    /// What a member tells the others about themselves, such as Pusher's `user_info`.
    package var info: JSONValue?
    package var eventID: String?
    package var time: Timestamp?
    /// What it came by, as its payload says. Any publisher can write this, so it decides nothing.
    package var via: String?
    /// The door that it came by, where a gateway vouches for that.
    package var door: DoorID?
    /// Nobody vouches for its user's id, which a door made up.
    package var isGuest = false
    /// Of a guest: their id ends with their connection, so they cannot come back under it.
    package var isTransient = false
    /// It may have waited for long to be read, and `takenAt` is the earliest at which it can have been sent.
    package var mayHaveWaited = false
    /// When a gateway took a like or a reaction whose `time` is its sender's own.
    package var takenAt: Timestamp?
    /// How long a presence or position holds unless it is renewed.
    package var ttl: JSONNumber?
    /// The sender's other fields.
    package var data: JSONObject?

    package init(
        _ body: Body, user: UserID, name: String? = nil, info: JSONValue? = nil, via: String? = nil,
        door: DoorID? = nil, data: JSONObject? = nil
    ) {
        self.body = body
        self.user = user
        self.name = name
        self.info = info
        self.via = via ?? door?.description
        self.door = door
        self.data = data
    }

    package var kind: Kind {
        switch body {
        case .like: .like
        case .reaction: .reaction
        case .presence: .presence
        case .location: .location
        }
    }

    package mutating func enter(by door: DoorID) {
        self.door = door
        via = door.description
    }

    /// Gives it the profile that its user's credentials have. An app could otherwise pass for anyone, in its payload.
    package mutating func replaceProfile(name: String?, info: JSONValue?) {
        self.name = name
        self.info = kind == .presence ? info : nil
        replaceProfileInData(name: name)
    }

    /// Some apps get a signal's other fields beside its own, so those must not say that it is someone else's.
    package mutating func replaceProfileInData(name: String?) {
        changeData { [user] field in
            switch field.key.lowercased() {
            case "name": name.map { .init(field.key, $0.json) }
            case "user", "user_id": field.value.identifier == user.text ? field : .init(field.key, user.json)
            case "info", "user_info": nil
            default: field
            }
        }
    }

    /// Nil leaves a field out.
    package mutating func changeData(_ change: (JSONObject.Field) -> JSONObject.Field?) {
        guard let fields = data?.fields.compactMap(change) else { return }
        data = fields.isEmpty ? nil : JSONObject(fields: fields)
    }

    /// Of a member's presence: the signal that they have gone.
    package func leaving(at time: Timestamp) -> Signal {
        var signal = self
        signal.body = .presence(online: false)
        signal.time = time
        signal.ttl = nil
        return signal
    }

    /// Of a member's presence. One that holds only while it is repeated was last heard when it was last repeated.
    package func lastHeard(at now: Timestamp) -> Timestamp { ttl == nil ? now : min(time ?? now, now) }

    /// Of a location: with what it lacks taken from another report of the same fix.
    package func completed(by other: Signal) -> Signal {
        var whole = self
        whole.body = .location(position?.completed(by: other.position))
        whole.time = time ?? other.time
        return whole
    }

    /// Takes away a date that only a wrong clock gives, and says why.
    package mutating func dropImplausibleTime(at now: Timestamp) -> Refusal? {
        guard let wrong = time, !wrong.isPlausible(at: now) else { return nil }
        time = nil
        return Refusal("its time, \(wrong), is by a wrong clock, so it was taken as undated. Set the device's clock")
    }

    /// Of a reaction, or of a like that has one.
    package var emoji: String? {
        switch body {
        case .like(let emoji): emoji
        case .reaction(let emoji): emoji
        case .presence, .location: nil
        }
    }

    package var position: Position? { if case .location(let position) = body { position } else { nil } }
}

/// Devices write -1 for an accuracy, speed or heading that they do not know, so a negative one is none.
package struct Position: Equatable, Sendable {
    package var lat: JSONNumber
    package var lon: JSONNumber
    /// Metres.
    package var accuracy: JSONNumber? { didSet { if accuracy?.isNegative == true { accuracy = nil } } }
    /// Metres.
    package var altitude: JSONNumber?
    /// Metres a second.
    package var speed: JSONNumber? { didSet { if speed?.isNegative == true { speed = nil } } }
    /// Degrees clockwise from north.
    package var heading: JSONNumber? { didSet { if heading?.isNegative == true { heading = nil } } }

    package init(lat: JSONNumber, lon: JSONNumber) {
        self.lat = lat
        self.lon = lon
    }

    /// With the measures that it lacks taken from another report of the same fix.
    package func completed(by other: Position?) -> Position {
        var whole = self
        whole.accuracy = accuracy ?? other?.accuracy
        whole.altitude = altitude ?? other?.altitude
        whole.speed = speed ?? other?.speed
        whole.heading = heading ?? other?.heading
        return whole
    }
}
