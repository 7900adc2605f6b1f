package io.weir.cli.top;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.weir.cli.fleet.Watch;
import io.weir.findings.Thresholds;
import java.io.IOError;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jline.terminal.Attributes;
import org.jline.terminal.Size;
import org.jline.terminal.Terminal;
import org.jline.terminal.TerminalBuilder;
import org.jline.utils.ClosedException;
import org.jline.utils.Curses;
import org.jline.utils.Display;
import org.jline.utils.InfoCmp.Capability;
import org.jline.utils.NonBlockingReader;

/** Owns the terminal while the live view shows, and gives it back however the command ends. */
final class LiveView implements AutoCloseable {
  private static final long KEY_WAIT_MILLIS = 100;
  private static final long FRAME_NANOS = 200_000_000;

  private final Terminal terminal;
  private final AtomicBoolean resized = new AtomicBoolean(true);
  private final String leaving;
  private volatile boolean interrupted;
  private boolean left;

  private LiveView(Terminal terminal) {
    this.terminal = terminal;
    this.leaving = sequence(Capability.cursor_normal) + sequence(Capability.exit_ca_mode);
  }

  /** Returns nothing unless standard input and output are a terminal that can move its cursor. */
  static Optional<LiveView> open() throws IOException {
    Terminal terminal =
        TerminalBuilder.builder()
            .system(true)
            .systemOutput(TerminalBuilder.SystemOutput.SysOut)
            .dumb(true)
            .graphemeCluster(false)
            .build();
    if (terminal.getType().startsWith(Terminal.TYPE_DUMB)) {
      terminal.close();
      return Optional.empty();
    }
    return Optional.of(new LiveView(terminal));
  }

  /** Shows the watch's frames until the user quits or the terminal goes. */
  void show(Watch watch, Thresholds thresholds) throws IOException {
    Runtime.getRuntime().addShutdownHook(new Thread(this::leave, "weir-top-leave"));
    enter();
    try {
      loop(watch, thresholds, new Screen(terminal.outputEncoding().equals(UTF_8)));
    } catch (ClosedException | IllegalStateException | IOError e) {
      // The terminal has hung up, or a shutdown hook has closed it.
      System.getLogger(LiveView.class.getName()).log(Level.DEBUG, "The terminal has gone", e);
    }
  }

  private void loop(Watch watch, Thresholds thresholds, Screen screen) throws IOException {
    var display = new Display(terminal, /* fullscreen= */ true);
    Frame frame = Frame.of(watch.states(), thresholds);
    long nextFrame = System.nanoTime();
    boolean pressed = false;
    while (!interrupted) {
      // In a large fleet some endpoint has always just answered.
      boolean fresh = System.nanoTime() - nextFrame >= 0 && !watch.states().equals(frame.sources());
      if (fresh) {
        long start = System.nanoTime();
        frame = Frame.of(watch.states(), thresholds);
        nextFrame = start + Math.max(FRAME_NANOS, 5 * (System.nanoTime() - start));
      }
      if (pressed || fresh || resized.get()) {
        draw(display, screen, frame);
      }
      String key = readKey();
      pressed = !key.isEmpty();
      switch (key) {
        case "q", "Q", "\003", "\004" -> {
          return;
        }
        case "\f" -> resized.set(true);
        default -> screen.press(key);
      }
    }
  }

  @Override
  public void close() throws IOException {
    leave();
    terminal.close();
  }

  private synchronized void enter() {
    terminal.enterRawMode();
    // Ctrl-C arrives as a key, and Ctrl-Z cannot leave the shell on this screen.
    Attributes raw = terminal.getAttributes();
    raw.setLocalFlag(Attributes.LocalFlag.ISIG, false);
    terminal.setAttributes(raw);
    terminal.handle(Terminal.Signal.WINCH, signal -> resized.set(true));
    terminal.handle(Terminal.Signal.INT, signal -> interrupted = true);
    terminal.puts(Capability.enter_ca_mode);
    terminal.puts(Capability.cursor_invisible);
  }

  /** Bypasses the terminal, which on SIGTERM a hook of JLine's restores and closes meanwhile. */
  private synchronized void leave() {
    if (!left) {
      left = true;
      System.out.print(leaving);
      System.out.flush();
    }
  }

  private String sequence(Capability capability) {
    String pattern = terminal.getStringCapability(capability);
    return pattern == null ? "" : Curses.tputs(pattern);
  }

  private synchronized void draw(Display display, Screen screen, Frame frame) {
    if (left) {
      return;
    }
    if (resized.getAndSet(false)) {
      Size size = terminal.getSize();
      // A serial line or a container's fresh terminal reports no size.
      display.resize(size.getColumns() > 0 && size.getRows() > 0 ? size : Size.of(80, 24));
      display.clear();
    }
    display.update(screen.lines(frame, display.getColumns(), display.getRows()), 0);
  }

  /** Returns a key, an escape and the end of its sequence, or nothing after a short wait. */
  private String readKey() throws IOException {
    NonBlockingReader reader = terminal.reader();
    int c = reader.read(KEY_WAIT_MILLIS);
    if (c < 0) {
      return c == NonBlockingReader.EOF ? "q" : "";
    }
    var key = new StringBuilder().append((char) c);
    int next = Screen.ESCAPE.contentEquals(key) ? reader.peek(KEY_WAIT_MILLIS) : -1;
    if (next == '[' || next == 'O') {
      reader.read();
      do {
        c = reader.read(KEY_WAIT_MILLIS);
        key.append((char) c);
      } while (c >= ' ' && c < '@');
    }
    return key.toString();
  }
}
