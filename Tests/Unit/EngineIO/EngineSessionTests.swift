import Testing
import Text

@testable import EngineIO

@Suite struct EngineSessionTests {
    let timing = EngineTiming(pingInterval: 25, pingTimeout: 20)
    let probe = EnginePacket.ping(EnginePacket.probe)

    func polling(packetsPerPoll: Int = .max) -> EngineSession {
        EngineSession(.v4, packetsPerPoll: packetsPerPoll, at: 0, timing)
    }

    func text(_ text: String) -> EnginePacket { .message(.text(Bytes(text))) }

    @Test("A poll is held until there is something to send, and what comes between polls waits")
    func holding() {
        var session = polling()
        #expect(session.pollArrived() == [])
        #expect(session.send(text("a")) == [.answerPoll([text("a")])])
        #expect(session.send(text("b")) == [])
        #expect(session.send(text("c")) == [])
        #expect(session.queuedBytes == 2 * (1 + PollQueue.overhead))
        #expect(session.pollArrived() == [.answerPoll([text("b"), text("c")])])
        #expect(session.queuedBytes == 0)
    }

    @Test("A client that reads few packets a poll gets the rest next time, and a ping before them")
    func smallPolls() {
        var session = polling(packetsPerPoll: 2)
        for letter in ["a", "b", "c", "d"] { _ = session.send(text(letter)) }
        #expect(session.pollArrived() == [.answerPoll([text("a"), text("b")])])
        #expect(session.timePassed(to: 25, timing) == [])
        #expect(session.pollArrived() == [.answerPoll([.ping(), text("c")])])
        #expect(session.pollArrived() == [.answerPoll([text("d")])])
    }

    @Test("A second poll ends the session, and the first is told")
    func overlap() {
        var session = polling()
        _ = session.pollArrived()
        #expect(session.pollArrived() == [.answerPoll([.close]), .end(.overlappingPolls)])
    }

    @Test("A client's close packet releases its poll, and nothing happens after it")
    func clientCloses() {
        var session = polling()
        _ = session.pollArrived()
        #expect(session.received(.close, at: 1, timing) == [.answerPoll([.noop]), .end(.clientClosed)])
        #expect(session.received(text("a"), at: 1, timing) == [])
        #expect(session.send(text("a")) == [])
        #expect(session.timePassed(to: 100, timing) == [])
        #expect(session.end(.shutdown) == [])
    }

    @Test("A shutdown sends no close packet, which would stop some clients from reconnecting")
    func shutdown() {
        var session = polling()
        _ = session.pollArrived()
        #expect(session.end(.shutdown) == [.end(.shutdown)])
    }

    @Test("After the probe every poll is released, and the switch flushes the queue to the WebSocket")
    func upgrade() {
        var session = polling()
        _ = session.pollArrived()
        session.upgradeBegan(at: 1, timing)
        #expect(session.acceptsUpgrade == false)
        #expect(session.receivedDuringUpgrade(probe) == [.write(.pong(EnginePacket.probe)), .answerPoll([.noop])])
        #expect(session.pollArrived() == [.answerPoll([.noop])])
        #expect(session.received(text("posted"), at: 1, timing) == [.deliver(.text(Bytes("posted")))])
        #expect(session.send(text("a")) == [])
        #expect(session.receivedDuringUpgrade(.upgrade) == [.write(text("a")), .finishUpgrade])
        #expect(session.send(text("b")) == [.write(text("b"))])
        #expect(!session.isPolling && !session.acceptsUpgrade)
    }

    @Test("An upgrade that stalls or goes wrong leaves polling alive", arguments: [true, false])
    func failedUpgrade(stalls: Bool) {
        var session = polling()
        session.upgradeBegan(at: 1, timing)
        _ = session.receivedDuringUpgrade(probe)
        _ = session.send(text("a"))
        #expect(session.timePassed(to: 10.9, timing) == [])
        let actions = stalls ? session.timePassed(to: 11, timing) : session.receivedDuringUpgrade(text("early"))
        #expect(actions == [.abandonUpgrade])
        #expect(session.pollArrived() == [.answerPoll([text("a")])])
        #expect(session.pollArrived() == [])
        #expect(session.acceptsUpgrade == true)
    }

    @Test("A client that answers pings stays, and one that only talks does not")
    func heartbeat() {
        var session = EngineSession(.v4, at: 0, timing)
        #expect(session.timePassed(to: 23, timing) == [])
        #expect(session.timePassed(to: 25, timing) == [.write(.ping())])
        #expect(session.received(.pong(), at: 30, timing) == [])
        #expect(session.timePassed(to: 53, timing) == [])
        #expect(session.timePassed(to: 55, timing) == [.write(.ping())])
        _ = session.received(text("a"), at: 70, timing)
        #expect(session.timePassed(to: 74, timing) == [])
        #expect(session.timePassed(to: 75, timing) == [.end(.pingTimeout)])
    }

    @Test("A silent client is gone within the interval and the timeout, whenever the clock is read", arguments: 1...5)
    func silence(phase: Int) {
        var session = polling()
        for now in stride(from: Double(phase) / 10, through: 45, by: timing.resolution * 1.01) {
            _ = session.timePassed(to: now, timing)
        }
        #expect(session.hasEnded == true)
    }

    @Test("Something happens at each deadline that a session names, and nothing before it")
    func deadlines() {
        var session = polling()
        _ = session.pollArrived()
        session.upgradeBegan(at: 1, timing)
        let steps: [[EngineSession.Action]] = [[.abandonUpgrade], [.answerPoll([.ping()])], [.end(.pingTimeout)]]
        for actions in steps {
            let deadline = session.nextDeadline
            #expect(session.timePassed(to: deadline.nextDown, timing) == [])
            #expect(session.timePassed(to: deadline, timing) == actions)
        }
    }

    @Test("A ping in the wrong direction ends the session")
    func wrongPing() {
        var session = EngineSession(.v4, at: 0, timing)
        let rule = "under Engine.IO 4 only the server pings"
        #expect(session.received(.ping(), at: 1, timing) == [.end(.violation(rule))])
    }
}
