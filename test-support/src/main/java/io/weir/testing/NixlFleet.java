package io.weir.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import org.awaitility.Awaitility;

/**
 * The live fleet of {@code examples/nixl}: by default prefill-0 and prefill-1, from each of which
 * decode-0 and decode-1 read ten times a second over TCP. Its {@code --help} lists the options and
 * commands. Closing it kills every process.
 */
public final class NixlFleet implements AutoCloseable {
  /** An agent's own counts. Those of one that is paused or has ended are the last that it gave. */
  public record Agent(String name, long pid, long registered, long served, List<Link> links) {
    /** Returns its link with a prefill, or with its own name for storage. */
    public Link link(String peer) {
      return links.stream().filter(link -> link.peer.equals(peer)).findFirst().orElseThrow();
    }

    /** Adds up a count over its links of a backend: ucx, which reads, or posix, which writes. */
    public long sum(String backend, ToLongFunction<Link> count) {
      return links.stream().filter(link -> link.backend.equals(backend)).mapToLong(count).sum();
    }
  }

  /**
   * An agent's transfers with one peer.
   *
   * @param transfers those that succeeded
   * @param failures by NIXL's status, such as remote_disconnect
   * @param open the request ids of those that have not ended, oldest first
   */
  public record Link(
      String backend,
      String peer,
      long transfers,
      long bytes,
      Map<String, Long> failures,
      List<String> open) {}

  private final Child child;
  private int answered;

  private NixlFleet(Child child) {
    this.child = child;
  }

  /** Returns the command, to which a test may add variables, or words in front. */
  public static ProcessBuilder command(NixlWheel wheel, String... options) {
    ProcessBuilder command = wheel.python(Project.file("examples/nixl/fleet.py").toString());
    command.command().addAll(List.of(options));
    return command;
  }

  /** Starts a fleet on the newest wheel, with further variables such as {@code LD_PRELOAD}. */
  public static NixlFleet start(Map<String, String> variables, String... options)
      throws IOException {
    ProcessBuilder command = command(NixlWheel.NEWEST, options);
    command.environment().putAll(variables);
    return start(command);
  }

  /** Starts a fleet, and waits until all its agents run. */
  public static NixlFleet start(ProcessBuilder command) throws IOException {
    var fleet = new NixlFleet(Child.start(command));
    try {
      fleet.child.awaitOutput("The fleet is running.*\n");
      fleet.answered = fleet.child.out().length();
      return fleet;
    } catch (RuntimeException | AssertionError e) {
      fleet.close();
      throw e;
    }
  }

  /** Gives commands such as {@code pause prefill-0}, and waits until each has taken effect. */
  public NixlFleet tell(String... commands) {
    for (String command : commands) {
      String answer = ask(command);
      if (!answer.equals("ok")) {
        throw new AssertionError(command + ": " + answer + "\n" + child.err());
      }
    }
    return this;
  }

  /** Returns the counts of every agent that it has had. After {@code drain} they stand still. */
  public List<Agent> agents() {
    return List.of(new Gson().fromJson(ask("counts"), Agent[].class));
  }

  /** Returns the counts of one agent. */
  public Agent agent(String name) {
    return agents().stream().filter(agent -> agent.name.equals(name)).findFirst().orElseThrow();
  }

  /** Gives a command, and returns its one line of answer, which may be an error. */
  public synchronized String ask(String command) {
    try {
      child.process().getOutputStream().write((command + "\n").getBytes(UTF_8));
      child.process().getOutputStream().flush();
    } catch (IOException e) {
      throw new UncheckedIOException("The fleet has ended:\n" + child.err(), e);
    }
    Awaitility.await("an answer to " + command)
        .atMost(Duration.ofMinutes(3))
        .pollInterval(Duration.ofMillis(10))
        .until(() -> !child.process().isAlive() || child.out().indexOf('\n', answered) >= 0);
    String out = child.out();
    int end = out.indexOf('\n', answered);
    if (end < 0) {
      throw new AssertionError("The fleet ended at " + command + ":\n" + child.err());
    }
    String answer = out.substring(answered, end);
    answered = end + 1;
    return answer;
  }

  /** Returns the process that commands the others, and what they all have printed. */
  public Child child() {
    return child;
  }

  @Override
  public void close() throws IOException {
    child.close();
  }
}
