import Signals
import Text
import Time

/// A record's topic, or the start of it.
struct RecordKey: Hashable {
    let address: DoorAddress
    let path: [ExactText]

    var folder: RecordKey { RecordKey(address: address, path: Array(path.dropLast())) }
}

extension RecordKey {
    init(address: DoorAddress, path: [String]) { self.init(address: address, path: path.map(ExactText.init)) }
}

final class StoredRecord {
    /// Dated records go by their own time and name, so that gateways agree on the oldest however each came to hear them.
    typealias Age = (time: Timestamp, name: ExactText, arrival: Int)

    let key: RecordKey
    let payload: Bytes
    let age: Age
    var place: Place
    var expiry: Seconds

    init(_ record: DoorRecord, in place: Place, age: Age, expiry: Seconds) {
        key = RecordKey(address: record.address, path: record.path)
        payload = record.payload
        self.place = place
        self.age = age
        self.expiry = expiry
    }

    var size: Int { key.address.name.utf8.count + payload.count }
    var content: DoorRecord { DoorRecord(address: key.address, path: key.path.map(\.text), payload: payload) }

    /// Nil once it has expired.
    func current(at now: Seconds) -> DoorRecord? {
        guard expiry > now else { return nil }
        var record = content
        record.lifetime = expiry.isFinite ? Int((expiry - now).rounded(.up)) : nil
        return record
    }
}

/// One room's records, by folder.
struct RoomRecords {
    private struct Folder {
        var records: [ExactText?: StoredRecord] = [:]
        var bytes = 0
    }

    private var folders: [RecordKey: Folder] = [:]

    var isEmpty: Bool { folders.isEmpty }

    var all: [StoredRecord] { folders.values.flatMap(\.records.values) }

    subscript(key: RecordKey) -> StoredRecord? { folders[key.folder]?.records[key.path.last] }

    func count(in folder: RecordKey) -> Int { folders[folder]?.records.count ?? 0 }

    func all(in folder: RecordKey) -> [StoredRecord] { folders[folder].map { Array($0.records.values) } ?? [] }

    /// The oldest record of a folder that is over its limits.
    func excess(in key: RecordKey, over limits: RecordLimits) -> StoredRecord? {
        guard let folder = folders[key],
            folder.records.count > limits.countInFolder || folder.bytes > limits.bytesInFolder
        else { return nil }
        return folder.records.values.min { $0.age < $1.age }
    }

    mutating func add(_ record: StoredRecord) {
        let folder = record.key.folder
        folders[folder, default: Folder()].records[record.key.path.last] = record
        folders[folder]?.bytes += record.size
    }

    mutating func remove(_ record: StoredRecord) {
        let folder = record.key.folder
        folders[folder]?.records[record.key.path.last] = nil
        folders[folder]?.bytes -= record.size
        if folders[folder]?.records.isEmpty == true { folders[folder] = nil }
    }
}
