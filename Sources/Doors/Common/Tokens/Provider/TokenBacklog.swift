import Containers
import Signals
import Time

/// A token that cannot be answered at once.
struct WaitingToken {
    /// Parsed JSON can take many times the memory of its text, so the token is read again when its turn comes.
    let text: String
    let address: ClientAddress
    let arrival: Seconds
    let isWanted: () -> Bool
    let answer: (Result<UserToken, Refusal>) -> Void

    /// About the bytes that it holds.
    fileprivate var weight: Int { text.utf8.count + 512 }
}

/// The tokens that wait for their signature to be checked, or for a key. Addresses take turns, so a flood from one
/// delays another by one token.
struct TokenBacklog {
    private(set) var count = 0
    private var freeBytes: Int
    private var bytesHeld: [ClientAddress: Int] = [:]
    private var lines: [ClientAddress: Queue<WaitingToken>] = [:]
    private var turns = Queue<ClientAddress>()
    private var awaitingKeys: [WaitingToken] = []

    init(bytes: Int) { freeBytes = bytes }

    /// False if there is no room for it.
    mutating func add(_ token: WaitingToken) -> Bool {
        guard reserveRoom(for: token) else { return false }
        lineUp(token)
        return true
    }

    /// It has no turn until `resumeAll`. False if there is no room for it.
    mutating func addAwaitingKeys(_ token: WaitingToken) -> Bool {
        guard reserveRoom(for: token) else { return false }
        awaitingKeys.append(token)
        return true
    }

    mutating func resumeAll() {
        for token in awaitingKeys { lineUp(token) }
        awaitingKeys = []
    }

    mutating func takeNext() -> WaitingToken? {
        guard let address = turns.popFirst(), let token = lines[address]?.popFirst() else { return nil }
        if lines[address]?.isEmpty == true { lines[address] = nil } else { turns.append(address) }
        let held = bytesHeld[address, default: 0] - token.weight
        bytesHeld[address] = held > 0 ? held : nil
        freeBytes += token.weight
        count -= 1
        return token
    }

    /// An address may hold no more than it leaves free, so those that flood always leave room for a newcomer.
    private mutating func reserveRoom(for token: WaitingToken) -> Bool {
        let held = bytesHeld[token.address, default: 0] + token.weight
        guard held <= freeBytes - token.weight else { return false }
        bytesHeld[token.address] = held
        freeBytes -= token.weight
        count += 1
        return true
    }

    private mutating func lineUp(_ token: WaitingToken) {
        if lines[token.address] == nil { turns.append(token.address) }
        lines[token.address, default: Queue()].append(token)
    }
}
