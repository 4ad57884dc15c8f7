import Formats
import JSON
import Net
import Rooms
import Signals
import Text

/// Answers one question about a room. It has the room open meanwhile, and hears none of it.
final class RoomReader: RoomListener {
    private let call: Call
    private let credentials: Credentials
    private lazy var handle = credentials.view.open(in: call.hub, for: self)
    private var isAnswering = false

    init(_ call: Call, _ credentials: Credentials) {
        self.call = call
        self.credentials = credentials
    }

    var hasAudience: Bool { false }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {}

    func answerRoom() throws(WebError) {
        var members = EncodedList()
        var positions = EncodedList()
        try answerPage(of: [RoomHandle.walkMembers, RoomHandle.walkPositions], atMost: 1000) { [self] user, state in
            if let member = state.member(user) { members.append(member.entry(in: credentials.room, as: state)) }
            if let fix = state.position(of: user) { positions.append(fix.entry(in: credentials.room, as: state)) }
            return members.size + positions.size
        } then: { [self] next in
            let rest: JSONObject = [
                "room": credentials.room, "stats": credentials.view.stats(through: handle, in: call.hub), "next": next,
                "settings": credentials.isBackend ? call.hub.rules.settings(of: credentials.room)?.fields : nil,
            ]
            let body = rest.encoded(adding: ["members": members, "positions": positions])
            return HTTPResponse(status: 200, contentType: "application/json", body: body)
        }
    }

    func answerPositions() throws(WebError) {
        var features = EncodedList()
        try answerPage(of: [RoomHandle.walkPositions], atMost: 10_000) { user, state in
            if let feature = Self.feature(of: user, in: state) { features.append(feature.encoded()) }
            return features.size
        } then: { next in
            let body = (["type": "FeatureCollection", "next": next] as JSONObject).encoded(adding: [
                "features": features
            ])
            return HTTPResponse(status: 200, contentType: "application/geo+json", body: body)
        }
    }

    func answer(about user: UserID) {
        read { [self] state throws(WebError) in
            let member = state.member(user)
            let live = state.position(of: user)
            let seen = state.lastSeen(of: user)
            // A visit outlasts its user's position, and says as much as that would.
            let showsZones =
                live != nil || credentials.isBackend || credentials.guest == nil && handle.sanction(on: user) == nil
            let zones = showsZones ? state.zones(of: user) : []
            guard member != nil || live != nil || seen != nil || !zones.isEmpty else {
                throw WebError(404, "the room \(credentials.room) knows nothing of this user")
            }
            let now = call.hub.scheduler.wall
            let times = [member?.lastHeard(at: now), live.map { $0.time ?? now }, seen?.time]
            let lastSeen = times.compactMap(\.self).max()
            // A member's remembered position has ended, and would look like their present one.
            // Where someone went offline is likely their home, which is no business of a guest's.
            let position = live ?? (member == nil && credentials.guest == nil ? seen?.location : nil)
            call.answer(
                .json([
                    "user": user, "name": (member?.name ?? live?.name ?? seen?.name)?.json ?? JSONValue.null,
                    "online": member != nil, "last_seen": lastSeen?.json ?? JSONValue.null,
                    "position": position?.positionFields.json ?? JSONValue.null, "zones": zones,
                ]))
        }
    }

    private func read(_ work: @escaping (RoomState) throws(WebError) -> Void) {
        call.whenLoaded(handle.scopes, for: credentials) { [self] in
            if !isAnswering { handle.close() }
        } do: { [self] () throws(WebError) in
            guard handle.isCurrent, let state = handle.state else { throw .loading }
            try work(state)
        }
    }

    /// `add` takes one user, and gives the bytes so far. `finish` is told where the next page is, if there is one.
    private func answerPage(
        of walks: [(RoomHandle) -> () -> AnyIterator<Signal>], atMost most: Int,
        add: @escaping (UserID, RoomState) -> Int, then finish: @escaping (_ next: String?) -> HTTPResponse
    ) throws(WebError) {
        let request = call.request
        var page = try Page(request.query, atMost: most)
        read { [self] state in
            isAnswering = true
            call.charge((state.memberCount + state.positionCount) / Page.usersInRequest)
            var unread = walks.map { $0(handle)() }.joined().makeIterator()
            call.door.longAnswers.write(among: state.memberCount + state.positionCount) { [self] in
                if !call.hasHungUp, let state = handle.state,
                    page.step(reading: { unread.next()?.user }, adding: { add($0, state) })
                {
                    return true
                }
                call.answer(handle.state == nil ? WebError.loading.response : finish(page.next(at: request.path)))
                handle.close()
                return false
            }
        }
    }

    private static func feature(of user: UserID, in state: RoomState) -> JSONObject? {
        guard let fix = state.position(of: user), let position = fix.position else { return nil }
        let known: JSONObject = [
            "user": user, "name": state.member(user)?.name ?? fix.name, "online": state.isMember(user),
            "zones": state.zones(of: user),
        ]
        let measures = fix.positionFields.fields.filter { $0.key != "lat" && $0.key != "lon" }
        return [
            "type": "Feature", "id": user,
            "geometry": ["type": "Point", "coordinates": [position.lon, position.lat]] as JSONObject,
            "properties": JSONObject(fields: known.fields + measures),
        ]
    }
}
