import Containers
import Net
import Rooms
import Signals
import Text
import Time

/// A large room's roster as one door writes it, sorted by user. Each member is encoded once, however often it is asked
/// for, and all who ask between two changes share one copy.
package final class RosterText {
    /// The roster at one moment: for each of the door's columns, every member's cell, with commas between.
    package struct Edition {
        package let columns: [SharedBytes]
        package let count: Int
    }

    private final class Row {
        let user: UserID
        let cells: [Bytes]

        init(user: UserID, cells: [Bytes]) {
            self.user = user
            self.cells = cells
        }
    }

    /// A smaller roster is quicker to encode than to keep.
    package static let leastMembers = 64
    private static let rowsInStep = 512
    private static let usesInStep = 32
    private static let patience: Seconds = 30

    private let handle: RoomHandle
    private let scheduler: any Scheduler
    private let slicedWork: SlicedWork
    private let columnCount: Int
    private let encode: (Signal) -> [Bytes]
    private var rows: [Row] = []
    private var unread: AnyIterator<UserID>
    private var changed: Set<UserID> = []
    private var edition: Edition?
    private var waiting = Queue<(Edition) -> Void>()
    private var lastUse: Seconds

    package init(
        of handle: RoomHandle, columns: Int, on scheduler: any Scheduler, slicedWork: SlicedWork,
        encode: @escaping (Signal) -> [Bytes]
    ) {
        self.handle = handle
        self.scheduler = scheduler
        self.slicedWork = slicedWork
        self.encode = encode
        columnCount = columns
        unread = AnyIterator(handle.walkMembers().lazy.map(\.user).makeIterator())
        lastUse = scheduler.now
    }

    /// Nobody has asked for a while, so its owner should let it go rather than keep it current.
    package var isUnwanted: Bool { waiting.isEmpty && scheduler.now > lastUse + Self.patience }

    /// The user has joined, left or changed their name.
    package func refresh(_ user: UserID) {
        changed.insert(user)
        edition = nil
    }

    /// `use` is given the roster as it is at that moment, which may be some turns from now.
    package func whenCurrent(_ use: @escaping (Edition) -> Void) {
        lastUse = scheduler.now
        if waiting.isEmpty, let edition { return use(edition) }
        if waiting.isEmpty { slicedWork.repeatedly(step) }
        waiting.append(use)
    }

    private func step() -> Bool {
        while changed.count < Self.rowsInStep, let user = unread.next() { changed.insert(user) }
        let isLastBatch = changed.count < Self.rowsInStep
        if !changed.isEmpty { mergeChanges() }
        guard isLastBatch else { return true }
        let current = edition ?? Edition(columns: (0..<columnCount).map(column), count: rows.count)
        edition = current
        for _ in 0..<Self.usesInStep { waiting.popFirst()?(current) }
        return !waiting.isEmpty
    }

    private func mergeChanges() {
        let users = changed.prefix(Self.rowsInStep).sorted()
        changed.subtract(users)
        let state = handle.state
        var merged: [Row] = []
        merged.reserveCapacity(rows.count + users.count)
        var rest = rows[...]
        for user in users {
            let place = rest.partitionPoint { $0.user < user }
            merged += rest[..<place]
            rest = rest[place...]
            if rest.first?.user == user { rest.removeFirst() }
            if let member = state?.member(user) { merged.append(Row(user: user, cells: encode(member))) }
        }
        merged += rest
        rows = merged
    }

    private func column(_ index: Int) -> SharedBytes {
        var text = Bytes()
        text.reserveCapacity(rows.reduce(rows.count) { $0 + $1.cells[index].count })
        for row in rows {
            if !text.isEmpty { text.append(UInt8(ascii: ",")) }
            text += row.cells[index]
        }
        return SharedBytes(text)
    }

}
