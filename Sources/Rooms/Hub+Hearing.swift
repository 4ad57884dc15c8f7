import MQTT
import Signals
import Text
import Time

/// Hands each event from the backend to the one room that it concerns.
extension Hub: BackendListener {
    package func hear(_ event: BackendEvent) {
        switch event {
        case .signal(var signal, let room, let except):
            guard isThere(.room(room)) else {
                if signal.door == nil { report(.noRoom(room), on: "\(room)/\(signal.kind)") }
                return
            }
            let takenAt = signal.door == nil || signal.mayHaveWaited ? nil : signal.takenAt ?? signal.time
            guard passes(Utterance(signal), in: .room(room), takenAt: takenAt) else { return }
            if rules.hasReactionRules { rules.audience(of: room).removeUnlistedEmoji(from: &signal) }
            deliver(RoomEvent(signal, except: except), in: .room(room))
        case .moved(let location, let room, let except): change(.room(room)) { $0.move(to: location, except: except) }
        case .positionRenewed(let location, let room): change(.room(room)) { $0.setPosition(location) }
        case .positionEnded(let key): change(.room(key.room)) { $0.endPosition(of: key.user) }
        case .positionWithdrawn(let key):
            seen.positionWithdrawn(of: key)
            feed.hear(.task(.withdrawn(key.user)), in: .room(key.room))
        case .unshown(let late, let passed, let key):
            guard sanction(on: key.user, in: .room(key.room)) == nil else { return }
            feed.hear(.task(.unshown(late: late, passed: passed)), in: .room(key.room))
        case .late(let fix, let room):
            if admits(late: fix, in: room) { feed.hear(.task(.late(fix)), in: .room(room)) }
        case .setAside(let objection): count(objection)
        case .guestLeftBehind(let key): departedGuests.add(key, at: scheduler.now)
        case .present(let member, let place): add(member, to: place)
        case .absent(let user, let place, let age): change(place) { $0.remove(member: user, goneFor: age) }
        case .claimed(let user, let place):
            for membership in rooms[place]?.attendance.memberships(of: user) ?? [] { membership.claimSettled() }
        case .claimRefused(let user, let place, let reason):
            for membership in rooms[place]?.attendance.memberships(of: user) ?? [] where membership.isSeen {
                membership.refuse(because: reason)
            }
        case .doorEvent(let event): route(event)
        case .announcement(let announcement, let room): route(announcement, in: room)
        case .lastStats(let stats, let room): managed.heardLastStats(stats, of: room)
        case .question(let question, let name): questions.hear(question: question, named: name)
        case .answer(let answer): questions.hear(answer: answer)
        case .record(let record, let message): route(record, in: message)
        case .subscribers(let address, let count): setTotal(count, at: address)
        case .grace(let grace, let key): graces.set(grace, for: key)
        case .table(let message): tables.hear(message)
        case .load(let stage): tables.loadReached(stage)
        case .loaded(let scope): finishedLoading(scope)
        case .unloaded(let scope): letGo(of: scope)
        case .standing(let standing): standingChanged(to: standing)
        }
    }

    package func grace(in room: RoomName) -> Seconds { exists(room) ? rules.audience(of: room).grace : 0 }

    package func locationRules(in room: RoomName) -> LocationRules {
        rules.hasLocationRules ? rules.audience(of: room).location : LocationRules()
    }

    /// Whether the tasks are to have it.
    package func admits(late fix: Signal, in room: RoomName) -> Bool {
        guard sanction(on: fix.user, in: .room(room)) == nil else { return false }
        guard fix.position.map(locationRules(in: room).isTooVague) == true else { return true }
        count(.tooVague)
        return false
    }

    private func count(_ objection: FixSieve.Objection) {
        drops[objection == .tooFast ? .maxSpeed : .maxAccuracy, default: 0] += 1
    }

    func followSanction(on user: UserID, in place: Place) {
        if rooms[place] != nil { change(place) { $0.followSanction(on: user) } }
    }

    /// The rooms follow the broker's copy of these, so that every gateway's apps are told the same.
    func followTables() {
        bans.observe { [unowned self] ban in
            guard ban.value != ban.oldValue else { return }
            sanctionCount += ban.growth
            followSanction(on: ban.key.user, in: .room(ban.key.room))
        }
        globalBans.observe { [unowned self] ban in
            guard ban.value != ban.oldValue else { return }
            sanctionCount += ban.growth
            globalBanWalk.add(ban.key)
        }
        visits.observe { [unowned self] visit in
            let place = Place.room(visit.key.room)
            change(place) { $0.record(visit.crossing) }
            let isNews = (visit.value == nil) != (visit.oldValue == nil)
            if isNews, visit.message?.writer == .person { feed.hear(.zone(visit.crossing), in: place) }
        }
        seen.table.observe { [unowned self] seen in rooms[.room(seen.key.room)]?.announceSeen(seen.key.user) }
        doorRecords.observe { [unowned self] in recordIndex(of: $0.key)?.follow($0.key) }
    }

    private func recordIndex(of key: RecordKey) -> DoorRecordIndex? {
        key.path.first.flatMap { recordIndex(of: $0.text, at: key.address.door) }
    }

    private func change(_ place: Place, _ body: (Room) -> Void) {
        let room = room(at: place)
        let wasOccupied = room.isOccupied
        body(room)
        let isOccupied = room.isOccupied
        if isOccupied != wasOccupied {
            census.occupiedRooms += isOccupied ? 1 : -1
            place.room.map(roomList.review)
        }
        if !isOccupied { forgetIfUnused(room) }
    }

    private func deliver(_ event: RoomEvent, in place: Place, namedFor kind: Signal.Kind? = nil) {
        for index in recordIndexes { index.keepRecord(leftBy: event, in: place, namedFor: kind) }
        if let room = rooms[place] { room.deliver(event, namedFor: kind) } else { tellObservers(event, in: place) }
    }

    /// A claim at an address with no roster is reported and still kept, since a reload may give it one.
    private func add(_ member: SharedSignal, to place: Place) {
        let user = member.outline.user
        if case .door(let address) = place, rooms[place]?.members[user] == nil {
            do { try rules.checkRoster(at: address) } catch {
                backend.report(error, at: address, path: ["presence", user.text], isFromApp: false)
            }
        }
        change(place) { $0.add(member: member) }
    }

    private func route(_ event: DoorEvent) {
        do {
            guard let (place, kind) = try rules.route(event), isThere(place),
                passes(.init(event, namedFor: kind, by: rules[event.address.door]?.rules), in: place)
            else { return }
            deliver(.doorEvent(event), in: place, namedFor: kind)
        } catch {
            backend.report(error, at: event.address, path: ["event", event.name], isFromApp: false)
        }
    }

    private func route(_ announcement: Announcement, in room: RoomName) {
        do {
            try checkExists(.room(room))
            try rules.check(announcement, in: room)
            rooms[.room(room)]?.tellViews(.announcement(announcement))
        } catch {
            report(error, on: RoomTopic.announcement(announcement.name, in: room))
        }
    }

    /// For something that was sent there, which is counted as dropped if it is not.
    private func isThere(_ place: Place) -> Bool {
        guard (try? checkExists(place)) == nil else { return true }
        drops[.noRoom, default: 0] += 1
        return false
    }

    private func route(_ record: DoorRecord, in message: TableMessage) {
        let key = RecordKey(address: record.address, path: record.path)
        let index = recordIndex(of: key)
        do {
            guard let place = try rules.route(record)?.place else { return }
            if let index {
                tables.hear(message)
                // The table does not announce a record that only has a new end.
                index.follow(key)
            }
            deliver(.record(record), in: place)
        } catch {
            // Clearing a retained message from a wrong topic is the remedy, not another mistake.
            guard !message.content.isDeletion else { return }
            if message.content.isRetained { index?.noteRefusal() }
            backend.report(error, at: record.address, path: record.path, isFromApp: false)
        }
    }

    private func setTotal(_ count: Int, at address: DoorAddress) {
        let before = subscriberCount(at: address)
        subscriberCounts[address] = count > 0 ? count : nil
        if let room = Scoreboard.room(at: address) {
            if before == 0 || count == 0 { roomList.review(room) }
            return tellObservers(.subscribers(address, from: before, to: count), in: .room(room))
        }
        guard let place = try? rules[address.door]?.rules.place(of: address) else { return }
        deliver(.subscribers(address, from: before, to: count), in: place)
    }
}
