import JSON
import Net
import Rooms
import Signals
import Text
import Zones

/// Answers with a page of a room's zones, in the order of their names.
struct ZoneList {
    private let call: Call
    private let room: RoomName
    private let page: Page

    init(_ call: Call, in room: RoomName) throws(WebError) {
        self.call = call
        self.room = room
        page = try Page(call.request.query, atMost: 1000)
    }

    private var hub: Hub { call.hub }

    /// Each that was made at run time is as it was given.
    func answerBackend() {
        call.whenLoaded(room) { () throws(WebError) in
            try refusable { () throws(Refusal) in try hub.checkExists(.room(room)) }
            answer(among: allNames) { fixed(named: $0)?.entry(adding: ["fixed": true]) ?? made(named: $0)?.entry }
        }
    }

    /// A follower is shown only the shapes of those that their token names, and that count the user whom they follow.
    func answer(_ credentials: Credentials) {
        guard case .follower(let view, _) = credentials.holder else { return answerBackend() }
        call.whenLoaded([.place(.room(room))], for: credentials) {
            let names = view.zonePatterns.contains { $0.contains(byte: "*") } ? allNames : view.zonePatterns
            call.charge(names.count / Page.usersInRequest)
            func shown(_ name: String) -> Zone? {
                let zone = view.shows(zone: name) ? fixed(named: name) ?? made(named: name)?.zone : nil
                return zone?.counts(view.user) == true ? zone : nil
            }
            answer(among: names.lazy.filter { shown($0) != nil }) { shown($0)?.entry() }
        }
    }

    private var allNames: [String] {
        (hub.rules.zones[room]?.all.map(\.name.text) ?? []) + hub.zones.keys(in: room).map(\.name.text)
    }

    private func fixed(named name: String) -> Zone? { hub.rules.zones[room]?.map[ExactText(name)] }

    private func made(named name: String) -> RunTimeZone? { hub.zones[ZoneRecord.Key(name, in: room)] }

    /// A zone's name has the rule of a user's id, so it is paged as one.
    private func answer(among names: some Sequence<String>, entry: @escaping (String) -> Bytes?) {
        call.answer(page, of: "zones", keys: names.compactMap(UserID.init)) {
            entry($0.text)
        }
    }
}
