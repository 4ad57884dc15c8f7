import Formats
import JSON
import MQTT
import Rooms
import Signals
import Text
import Time

/// Hands each message under the root to the part that it concerns.
extension Node {
    func hear(_ received: Publication, isReplay: Bool) {
        // A heartbeat is what the rest is checked against.
        let isExempt = topics.isOfRun(received.topic)
        var isKnown = coverage.watches.knowsEverything
        if !isKnown, !isExempt, !(coverage.watches.hearsEverything && !coverage.rounds.hasLoaded) {
            let scopes = topics.scopes(of: received.topic)
            guard coverage.watches.hearsEverything || scopes.contains(where: coverage.watches.hears) else { return }
            isKnown = scopes.contains(where: coverage.watches.knows)
        }
        isRereading = isReplay && isKnown && !coverage.rounds.isRepairing
        let wasStored = isReplay || !coverage.rounds.hasLoaded
        let message = isExempt ? received : proofs.vetted(received, wasStored: wasStored)
        do {
            try hear(
                Incoming(message, isReplay: isReplay, topics: topics, limits: settings.appLimits), message, isReplay)
        } catch {
            // Clearing a retained message from a wrong topic is the remedy, not another mistake.
            if !message.isDeletion { refuse(message.topic, error, isHeardByAll: true) }
        }
    }

    /// Of what every gateway hears and refuses, only one says so on the errors topic.
    func refuse(_ topic: String, _ reason: Refusal, isHeardByAll: Bool) {
        // It was reported when it was first read.
        guard !(isRereading && isHeardByAll) else { return }
        decisions.act(.notice(.refused(topic: topic, reason)))
        // `standing` would miss what is refused while loading.
        guard !isHeardByAll || standing == .leading || runs.isFirstInLine, errorBudget.admits(at: moment.now) else {
            return
        }
        let error: JSONObject = ["topic": topic, "reason": reason.description]
        decisions.act(.send(Publication(topics.errors, error.encoded()), in: nil, .queued))
    }

    private func hear(_ incoming: Incoming, _ message: Publication, _ isReplay: Bool) throws(Refusal) {
        switch incoming {
        case .signal(let signal, let room):
            guard !recentEvents.isRepeat(signal, in: room, at: moment.now) else { return }
            let mayBeResent = message.isRetained || signal.eventID != nil && message.run == nil
            guard !mayBeResent || !recentEvents.isResent(signal, in: room) else { return }
            decisions.announce(.signal(signal, room, except: message.exceptedSocket))
        case .pastSignal(let signal, let room): _ = recentEvents.isResent(signal, in: room)
        case .location(let location, let room): try hear(location, in: room, message, isReplay: isReplay)
        case .batch(let records):
            var failures: [Refusal] = []
            for record in records {
                do { try hear(record.get(), message, isReplay) } catch { failures.append(error) }
            }
            guard let first = failures.first else { return }
            throw Refusal("\(failures.count) of its records: \(first)", cause: first.cause)
        case .deviceClaim(let claim): try hear(claim, message, isReplay: isReplay)
        case .grace(let presence, let room): hearGrace(presence, in: room, message)
        case .table(let path):
            var content = message
            content.topic = path
            decisions.announce(.table(TableMessage(content, by: isReplay ? .unknown : writer(of: message))))
        case .gatewayState(let subject, let run):
            try claims.heardGateway(
                message, about: subject, run: run, isStripped: proofs.losesProperties(run), limits: settings.appLimits,
                at: moment.now)
            if run == runs.own { admissions.review(subject) }
        case .doorEvent(let event): decisions.announce(.doorEvent(event))
        case .record(let record): decisions.announce(.record(record, isRetained: message.isRetained))
        case .heartbeat(let run):
            follow(liveness.heard(message, of: run, isReplay: isReplay, at: moment))
            reviewStanding()
        case .fence: if !isReplay { coverage.fenceHeardLive(message) }
        case .status: if standing == .leading && message.payload != Bytes("online") { decisions.act(.assertStatus) }
        case .nothing: break
        }
    }

    private func hear(_ location: Signal, in room: RoomName, _ message: Publication, isReplay: Bool) throws(Refusal) {
        // A deletion, a replay, a renewal and what is restated are state, and may rightly come twice.
        let isByDevice = message.run == nil
        guard
            isReplay || !isByDevice || message.isRestated || !recentEvents.isRepeat(location, in: room, at: moment.now)
        else { return }
        guard !isRereading || !positions.keepsUnretained(for: RoomUser(location.user, in: room)) else { return }
        var location = location
        if isByDevice, let fault = location.dropImplausibleTime(at: moment.wall), !isReplay,
            clockComplaints.isDue(about: message.topic, at: moment.now)
        {
            refuse(message.topic, fault, isHeardByAll: true)
        }
        try positions.heard(location, in: room, message, isReplay: isReplay, at: moment)
        if location.position == nil, !isReplay, isByDevice || message.isWithdrawal {
            decisions.announce(.positionWithdrawn(RoomUser(location.user, in: room)))
        }
        if !isReplay, isByDevice, !message.isRestated, location.position != nil {
            try checkIsFresh(location, ttl: location.ttl?.value ?? settings.locationTTL)
        }
    }

    private func hear(_ claim: DeviceClaim, _ message: Publication, isReplay: Bool) throws(Refusal) {
        // With no date, its `ttl` would start again.
        if isRereading, claim.presence.ttl != nil, claim.presence.time == nil { return claims.isStillRetained(claim) }
        let outcome = try claims.heardDevice(claim, message, at: moment)
        guard case .withdrawn(let leavesGhost) = outcome else { return }
        if let room = claim.place.room {
            let key = RoomUser(claim.presence.user, in: room)
            if isReplay || coverage.isLoading { positions.expectLeftBehind(by: key) }
            if !isReplay {
                positions.userSaidOffline(key, isOnRecord: message.isRetained && !message.isDeletion, at: moment.now)
            }
        }
        if !isReplay, claim.presence.body == .presence(online: true) {
            try checkIsFresh(claim.presence, ttl: claim.presence.ttl?.value)
        }
        guard leavesGhost else { return }
        throw Refusal(
            "this offline is not retained but the online before it was, so the user will be back when a gateway "
                + "next starts. Retain the will too")
    }

    private func hearGrace(_ presence: Signal, in room: RoomName, _ message: Publication) {
        guard presence.body == .presence(online: true), let ttl = presence.ttl else { return }
        var member = presence
        member.ttl = nil
        let (key, end) = (RoomUser(presence.user, in: room), moment.instant(of: presence.time) + ttl.value)
        // What a leader records, it erases as the user returns. A gateway that stops cannot.
        if !rosters.addInGrace(SharedSignal(member), of: key, until: end), message.run.map({ $0 != runs.own }) == true {
            graces.erase(key)
        }
    }

    private func writer(of message: Publication) -> TableMessage.Writer {
        guard let run = message.run else { return .person }
        return run == runs.own ? .thisRun : .anotherRun
    }

    /// What is hidden as soon as it is published was most likely dated by a wrong clock.
    private func checkIsFresh(_ signal: Signal, ttl: Seconds?) throws(Refusal) {
        guard let ttl, case let age = moment.now - moment.instant(of: signal.time), age >= ttl else { return }
        throw Refusal(
            "it is dated \(Int(age)) s ago, which is past its ttl, so it is hidden. If it is fresh, set the clocks of its "
                + "sender and of this gateway by NTP, or leave its time out")
    }
}
