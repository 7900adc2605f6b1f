package io.weir.benchmarks.recording;

import io.weir.core.Telemetry;
import java.net.InetAddress;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * Opens and closes a peer, with the cache and without. The resolver is the cheapest real one: a
 * reverse look-up of the loopback address, which the hosts file answers.
 */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 3, time = 1)
@Fork(1)
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init")
public class ReconnectBenchmark {
  @Param({"1m", "0"})
  public String ttl;

  private Telemetry telemetry;

  @Setup
  public void open() {
    telemetry =
        WeirSubject.agent()
            .set("peer.ttl", ttl)
            .peerResolver((backend, address) -> InetAddress.getByName(address).getHostName())
            .start();
  }

  @TearDown
  public void close() {
    telemetry.close();
  }

  @Benchmark
  public void reconnect() {
    telemetry.peer("tcp", "127.0.0.1").close();
  }

  @Benchmark
  public void byName() {
    telemetry.namedPeer("tcp", "executor:7").close();
  }
}
