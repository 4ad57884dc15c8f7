import Rooms
import Signals
import Telemetry
import Text
import Time

/// The leader's queue for one receiver: it sends the posts in order, tries them again, and gives them up.
final class PostQueue {
    /// Posts that are sent, and tried again, together.
    private struct Request {
        var posts: [Post]
        var rejections = 0

        var number: Int { posts[0].number }
        var id: String { posts.count == 1 ? posts[0].id : fingerprint(of: posts.map(\.id)) }
    }

    private static let mostRejections = 3
    /// It is short, since everyone else's posts wait behind one that is probably bad.
    private static let pauseAfterRejection: Seconds = 0.5
    private static let overflowLineInterval: Seconds = 1
    private static let longestStall: Seconds = 2
    /// Leaves room for what the last leader may still write.
    private static let numbersBetweenLeaders = 1_000_000

    let id: String
    /// The receiver has answered 410.
    private(set) var isStopped = false

    private unowned let receiver: PostReceiver
    private let hub: Hub
    private let log: Log
    private let rows: PostRows
    private var waiting = FairQueue()
    /// These come before all that is `waiting`, the oldest first.
    private var toRepeat: [Request] = []
    private var underWay: [Int: Request] = [:]
    /// The numbers of posts in those requests whose senders have been erased.
    private var erased: Set<Int> = []
    /// The size of the posts in requests.
    private var taken = (count: 0, weight: 0)
    private var pause = RetryPause()
    private var lastNumber = 0
    /// The waiting posts of earlier leaders, by their ids.
    private var inherited: [String: Int] = [:]
    private var lastInherited = 0
    /// Another gateway has changed the rows, and `waiting` is to be put in order again with these.
    private var latecomers: [Post]?
    private var isHeld = false
    private var lastTick: Seconds
    private var isWritingSoon = false
    private var isAdvancing = false
    private var unloggedOverflow = 0
    private var nextOverflowLine = -Seconds.infinity

    /// It starts from the `rows` that the table has for it.
    init(_ id: String, for receiver: PostReceiver, rows names: [String], hub: Hub, log: Log) {
        self.id = id
        self.receiver = receiver
        self.hub = hub
        self.log = log
        lastTick = hub.scheduler.now
        let payloadLimit = hub.rules.appLimits.withEnvelope.payloadSize
        rows = PostRows(of: id, in: hub.tables.table(of: PostRecord.self), payloadLimit: payloadLimit)
        let posts = names.flatMap(rows.adopt)
        waiting = FairQueue(posts)
        for post in posts { inherited[post.id] = post.number }
        lastInherited = posts.lazy.map(\.number).max() ?? 0
        lastNumber = max(lastInherited + Self.numbersBetweenLeaders, wall.milliseconds * 1000)
    }

    var count: Int { waiting.count + taken.count }
    var weight: Int { waiting.weight + taken.weight }
    var isSending: Bool { !underWay.isEmpty }

    /// How long the oldest post has waited.
    var delay: Seconds {
        let requests = Array(underWay.values) + toRepeat.prefix(1)
        guard let oldest = requests.map({ $0.posts[0].madeAt }).min() ?? waiting.first?.madeAt else { return 0 }
        return max(wall.seconds - oldest.seconds, 0)
    }

    private var route: Route { receiver.route }
    private var now: Seconds { hub.scheduler.now }
    private var wall: Timestamp { hub.scheduler.wall }

    // MARK: What its owner does

    func add(_ body: Bytes, event: [String], from sender: ExactText, mayGather: Bool) {
        let postID = fingerprint(of: [id] + event)
        let post = Post(number: nextNumber(), madeAt: wall, id: postID, sender: sender, body: body)
        guard !isWaitingAlready(post) else { return }
        guard rows.fits(post) else {
            reject(post, because: "its \(body.count) bytes are too many to keep (limits.payload_size)")
            return
        }
        waiting.append(post)
        rows.gather(post)
        shedExcess()
        if mayGather {
            writeSoon()
        } else {
            writeGathered()
            advance()
        }
    }

    /// Gives up all that a sender has here, and tries none of it again.
    func erase(_ sender: ExactText) {
        takeInLatecomers()
        while let post = waiting.popOldest(of: sender) { finish(post, as: .erased) }
        for request in underWay.values {
            for post in request.posts where post.sender == sender {
                rows.strike(post)
                erased.insert(post.number)
            }
        }
        let repeats = toRepeat
        toRepeat = []
        erased.formUnion(repeats.flatMap(\.posts).filter { $0.sender == sender }.map(\.number))
        repeats.forEach(repeatLater)
        writeAll()
    }

    func writeGathered() { rows.writeGathered() }

    /// Makes the table say just what waits.
    func writeAll() {
        rows.writeGathered()
        rows.writeStrikes()
    }

    /// A load has not brought it. That is no proof that its posts were delivered.
    func rowMissing(_ name: String) { rows.writeAgain(name) }

    /// Another gateway has written or deleted a row, or a load has found it changed.
    func rowChanged(_ name: String, exists: Bool) {
        let fresh = exists ? rows.adopt(name) : []
        let hasChanged = exists ? !fresh.isEmpty : rows.forget(name)
        if hasChanged { latecomers = (latecomers ?? []) + fresh }
    }

    func tick() {
        lastTick = now
        takeInLatecomers()
        shedExcess()
        if isStopped || route.carrier.window == 0 { abandonOverdue(at: wall) }
        writeAll()
        rows.mergeIfMany(nextNumber: nextNumber)
        advance()
    }

    /// After a reload, which may have mended whatever was wrong.
    func resume() {
        isStopped = false
        hurry()
    }

    func hurry() { pause.shorten(at: now) }

    /// Begins no more requests, and keeps the table up to date with those that are under way.
    func hold() {
        isHeld = true
        writeAll()
    }

    // MARK: Waiting

    private func nextNumber() -> Int {
        lastNumber += 1
        return lastNumber
    }

    /// A message that is dealt with again needs no second post while its first still waits. But once one of a sender's
    /// has been added again, the rest must follow it, or an old event would be their last word.
    private func isWaitingAlready(_ post: Post) -> Bool {
        inherited[post.id] != nil && waiting.lastNumber(of: post.sender) ?? 0 <= lastInherited
    }

    private func writeSoon() {
        guard !isWritingSoon else { return }
        isWritingSoon = true
        hub.scheduler.atEndOfTurn { [weak self] in
            self?.isWritingSoon = false
            self?.writeGathered()
            self?.advance()
        }
    }

    private func takeInLatecomers() {
        guard let posts = latecomers.take() else { return }
        writeGathered()
        let requests = Array(underWay.values) + toRepeat
        var seen = Set(requests.flatMap(\.posts).map(\.number))
        waiting = FairQueue((waiting.all + posts).filter { rows.holds($0) && seen.insert($0.number).inserted })
    }

    private func shedExcess() {
        while weight > route.limits.count, count > 1, let post = waiting.popFromBusiest() {
            finish(post, as: .overflowed)
            unloggedOverflow += 1
        }
        logOverflow()
    }

    private func logOverflow() {
        guard unloggedOverflow > 0, now >= nextOverflowLine else { return }
        nextOverflowLine = now + Self.overflowLineInterval
        log.warning(
            "\(receiver.family.part): dropped \(unloggedOverflow) events of the busiest senders, since the queue of "
                + "\(receiver.nameAndAddress) is full at \(route.limits.count)")
        unloggedOverflow = 0
    }

    /// `time` is when the receiver was last found to be away.
    private func abandonOverdue(at time: Timestamp) {
        func isOverdue(_ post: Post) -> Bool { time.seconds - post.madeAt.seconds >= route.limits.retry }
        let before = count
        // A batch keeps its id for as long as any of it is tried.
        while let request = toRepeat.first, request.posts.allSatisfy(isOverdue) {
            finish(toRepeat.removeFirst(), as: .abandoned)
        }
        while waiting.first.map(isOverdue) == true, let post = waiting.popFirst() { finish(post, as: .abandoned) }
        guard count < before else { return }
        log.error(
            "\(receiver.family.part): gave up on \(before - count) events for \(receiver.nameAndAddress) "
                + "after \(Int(route.limits.retry)) s (retry)")
    }

    private func finish(_ post: Post, as fate: PostReceiver.Fate) {
        rows.strike(post)
        if inherited[post.id] == post.number { inherited[post.id] = nil }
        if !erased.isEmpty { erased.remove(post.number) }
        receiver.fates[fate, default: 0] += 1
    }

    // MARK: Sending

    private var maySend: Bool {
        guard !isHeld, !isStopped, latecomers == nil else { return false }
        // After a stall another gateway may have sent these and later ones. The next tick shows whether we still lead.
        guard now < lastTick + Self.longestStall else { return false }
        return now >= pause.end && underWay.count < route.carrier.window
    }

    private func advance() {
        // A carrier may answer at once.
        guard !isAdvancing else { return }
        isAdvancing = true
        defer { isAdvancing = false }
        while maySend, let request = takeRequest() {
            underWay[request.number] = request
            route.carrier.carry(request.posts.map(\.body), id: request.id) { [weak self, start = wall] outcome in
                self?.answered(request, begunAt: start, with: outcome)
            }
        }
    }

    private func takeRequest() -> Request? {
        if !toRepeat.isEmpty { return takeRepeat() }
        guard let first = waiting.first, !isGathering(since: first.madeAt) else { return nil }
        var posts: [Post] = []
        var bytes = 0
        while posts.count < route.batching?.events ?? 1, let next = waiting.first {
            bytes += next.body.count + 1
            guard posts.isEmpty || bytes < route.batching?.bytes ?? 0 else { break }
            _ = waiting.popFirst()
            posts.append(next)
            taken.count += 1
            taken.weight += next.weight
        }
        return Request(posts: posts)
    }

    /// A reload may have made batches smaller, or ended them.
    private func takeRepeat() -> Request {
        while toRepeat[0].posts.count > route.batching?.events ?? 1 { repeatInHalves(toRepeat.removeFirst()) }
        return toRepeat.removeFirst()
    }

    private func isGathering(since start: Timestamp) -> Bool {
        guard let batching = route.batching else { return false }
        // The queue needs room for what comes while the batch is under way.
        let isFull = waiting.count >= batching.events || 2 * waiting.weight >= route.limits.count
        return !isFull && (0..<batching.gathering).contains(wall.seconds - start.seconds)
    }

    private func answered(_ request: Request, begunAt start: Timestamp, with outcome: CarrierOutcome) {
        underWay[request.number] = nil
        switch outcome {
        case .delivered:
            pause = RetryPause()
            finish(request, as: .delivered)
        case .failed(let cause, let retryAfter):
            repeatLater(request)
            failed(because: cause, retryAfter: retryAfter)
            abandonOverdue(at: start)
        case .rejected(let cause): rejected(request, because: cause)
        case .refusedForGood(let cause):
            noteFailure(cause)
            giveUp(request, because: cause)
        case .gone:
            repeatLater(request)
            isStopped = true
            noteFailure("it answered 410")
            log.error("\(receiver.family.part): \(receiver.nameAndAddress) answered 410, and is stopped until a reload")
        }
        if isHeld { writeAll() } else { advance() }
    }

    private func failed(because cause: String, retryAfter: Seconds?) {
        // All that were under way on one connection fail together.
        guard now >= pause.end else { return }
        noteFailure(cause)
        pause.failed(at: now, retryAfter: retryAfter)
        let seconds = Int((pause.end - now).rounded())
        log.warning("\(receiver.family.part): trying \(receiver.nameAndAddress) again in \(seconds) s: \(cause)")
    }

    private func rejected(_ request: Request, because cause: String) {
        var request = request
        request.rejections += 1
        noteFailure(cause)
        if request.rejections < Self.mostRejections {
            repeatLater(request)
            pause.wait(until: now + Self.pauseAfterRejection)
        } else if request.posts.count > 1 {
            // One bad event, or the size of the whole, must not cost the others.
            repeatInHalves(request)
        } else {
            giveUp(request, because: cause)
        }
    }

    private func repeatInHalves(_ request: Request) {
        let middle = request.posts.count / 2
        for half in [request.posts[..<middle], request.posts[middle...]] {
            repeatLater(Request(posts: Array(half), rejections: request.rejections))
        }
    }

    private func repeatLater(_ whole: Request) {
        var request = whole
        if !erased.isEmpty {
            request.posts.removeAll { erased.contains($0.number) }
            finish(Request(posts: whole.posts.filter { erased.contains($0.number) }), as: .erased)
            guard !request.posts.isEmpty else { return }
        }
        let earlier = toRepeat.lastIndex { $0.number < request.number } ?? -1
        toRepeat.insert(request, at: earlier + 1)
    }

    private func noteFailure(_ cause: String) {
        receiver.failures += 1
        receiver.lastFailure = (cause, wall)
    }

    private func giveUp(_ request: Request, because cause: String) {
        release(request)
        for post in request.posts { reject(post, because: cause) }
    }

    private func reject(_ post: Post, because cause: String) {
        let reason = "\(receiver.name) gave up on an event from '\(post.sender.text.excerpt)': \(cause)"
        hub.report(Refusal(reason), on: rows.topic(of: post))
        finish(post, as: .rejected)
    }

    private func finish(_ request: Request, as fate: PostReceiver.Fate) {
        release(request)
        for post in request.posts { finish(post, as: fate) }
    }

    private func release(_ request: Request) {
        taken.count -= request.posts.count
        taken.weight -= request.posts.reduce(0) { $0 + $1.weight }
    }
}
