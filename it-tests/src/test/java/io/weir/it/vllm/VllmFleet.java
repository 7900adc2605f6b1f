package io.weir.it.vllm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import io.weir.it.Packages;
import io.weir.testing.Child;
import io.weir.testing.Project;
import io.weir.testing.Scrape;
import io.weir.testing.Tap;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.awaitility.Awaitility;
import org.opentest4j.TestAbortedException;

/**
 * The real vLLM of {@code examples/vllm}: a prefill and a decode, each under {@code weir run}. Its
 * {@code --help} lists the commands. It takes a minute to start, so the tests of a class share one.
 */
final class VllmFleet implements AutoCloseable {
  /** The example's exit status on a machine that cannot run it. */
  static final int UNSUPPORTED = 69;

  /**
   * One {@code vllm serve}.
   *
   * @param vllm the address of its own metrics
   * @param weir the address that its {@code weir run} printed
   * @param taps the folder of its tap files
   * @param stdout the file that holds most of vLLM's log
   * @param stderr the file that holds what Weir printed
   * @param pids the ids of its server, core and worker
   */
  record Engine(
      boolean running,
      URI vllm,
      URI weir,
      String taps,
      String stdout,
      String stderr,
      Map<String, Long> pids) {
    /** Returns the sum of one of vLLM's own series, such as nixl_bytes_transferred_sum. */
    double own(String name) throws IOException {
      return Scrape.fetch(vllm).sum("vllm:" + name);
    }

    long pid(String process) {
      return Objects.requireNonNull(pids.get(process), process);
    }
  }

  /** What came back for a question about a country's capital: a completion, or an error. */
  record Answer(String id, String country, int status, String text) {}

  private record Engines(Engine prefill, Engine decode) {}

  private final Child child;
  private int answered;

  private VllmFleet(Child child) {
    this.child = child;
  }

  /** Returns the example's command, on the installed wheel and with its files in this folder. */
  static ProcessBuilder command(Path folder, String... options) throws IOException {
    String weir = "--weir=" + Packages.installedWeir();
    ProcessBuilder command =
        Packages.withoutJava(Child.command(Project.file("examples/vllm/run").toString(), weir));
    command.command().addAll(List.of(options));
    command.environment().put("TMPDIR", folder.toString());
    command.environment().put("XDG_STATE_HOME", folder.toString());
    return command;
  }

  /** Installs vLLM if need be, and starts it. Where it cannot run, the calling test is skipped. */
  static VllmFleet start(Path folder, String... options) throws IOException {
    Tap.library();
    var fleet = new VllmFleet(Child.start(command(folder, options)));
    try {
      fleet.await(Duration.ofMinutes(30), () -> fleet.child.out().endsWith("Ctrl-D ends it.\n"));
      skipIfUnsupported(fleet.child);
      assertThat(fleet.child.process().isAlive()).as("%s", fleet.child).isTrue();
      fleet.answered = fleet.child.out().length();
      return fleet;
    } catch (RuntimeException | AssertionError e) {
      fleet.close();
      throw e;
    }
  }

  /** Skips the calling test if the example has refused this machine, or fails it under CI=true. */
  static void skipIfUnsupported(Child example) {
    if (!example.process().isAlive() && example.process().exitValue() == UNSUPPORTED) {
      String reason = example.err().strip();
      if ("true".equals(System.getenv("CI"))) {
        throw new AssertionError(reason + ". With CI=true that fails the test.");
      }
      throw new TestAbortedException(reason);
    }
  }

  /** Returns whether a process still runs. An orphan that nothing has reaped has no command. */
  static boolean isRunning(ProcessHandle process) {
    return process.isAlive() && process.info().command().isPresent();
  }

  /** Gives commands such as {@code pause prefill}, each of which must succeed. */
  VllmFleet tell(String... commands) {
    for (String command : commands) {
      assertThat(ask(command)).as(command).isEqualTo("ok");
    }
    return this;
  }

  /** Sends requests one after another, and returns their answers. */
  List<Answer> send(int requests) {
    return List.of(json("send " + requests, Answer[].class));
  }

  /** Waits for the requests that were released, and returns their answers. */
  List<Answer> answers() {
    return List.of(json("answers", Answer[].class));
  }

  Engine prefill() {
    return json("status", Engines.class).prefill;
  }

  Engine decode() {
    return json("status", Engines.class).decode;
  }

  URI router() {
    return URI.create(child.awaitOutput("The router is at (\\S+)").group(1));
  }

  /** Returns the example's own process. All others, Weir's among them, are its descendants. */
  Process process() {
    return child.process();
  }

  /** Gives a command, and returns its one line of answer, which may be an error. */
  synchronized String ask(String command) {
    try {
      process().getOutputStream().write((command + "\n").getBytes(UTF_8));
      process().getOutputStream().flush();
    } catch (IOException e) {
      throw new UncheckedIOException("The fleet has ended:\n" + child, e);
    }
    await(Duration.ofMinutes(5), () -> child.out().indexOf('\n', answered) >= 0);
    String out = child.out();
    int end = out.indexOf('\n', answered);
    assertThat(end).as("The fleet ended at %s:\n%s", command, child).isNotNegative();
    String answer = out.substring(answered, end);
    answered = end + 1;
    return answer;
  }

  /** Ends it in good order if it can, so that no shared memory stays behind. */
  @Override
  public void close() throws IOException {
    try (child) {
      process().destroy();
      process().waitFor(2, TimeUnit.MINUTES);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private <T> T json(String command, Class<T> type) {
    String answer = ask(command);
    assertThat(answer).as(command).doesNotStartWith("error");
    return new Gson().fromJson(answer, type);
  }

  private void await(Duration patience, Callable<Boolean> printed) {
    Awaitility.await()
        .atMost(patience)
        .pollDelay(Duration.ZERO)
        .until(() -> !process().isAlive() || printed.call());
  }
}
