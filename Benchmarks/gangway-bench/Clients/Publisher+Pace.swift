extension Publisher {
    /// Sends evenly spaced messages. `queue` publishes the one of that number. A late one does not delay the rest.
    func pace(_ numbers: Range<Int>, perSecond rate: Int, queue: (Int) throws -> Void) throws {
        let start = Clocks.now
        for (index, number) in numbers.enumerated() {
            Clocks.sleep(until: start + Double(index) / Double(rate))
            try queue(number)
            try exchange()
        }
        try finish()
    }
}
