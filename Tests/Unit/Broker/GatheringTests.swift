import MQTT
import Testing

@Test("A broker that lets out few at a time is not waited for, whatever came before", arguments: [1, 2, 20])
func fullWindows(window: Int) {
    var gathering = Gathering()
    let pauses = [1000, window, window, window, window].map {
        gathering.shouldPause(afterBatchOf: $0, isMoreWaiting: false)
    }
    #expect(pauses == [false, true, false, false, false])
}

@Test("A steady trickle is gathered, unless more is waiting")
func trickle() {
    var gathering = Gathering()
    let pauses = [2, 1, 20, 1, 20].map { gathering.shouldPause(afterBatchOf: $0, isMoreWaiting: false) }
    #expect(pauses == [false, true, false, true, false])
    #expect(gathering.shouldPause(afterBatchOf: 1, isMoreWaiting: true) == false)
}
