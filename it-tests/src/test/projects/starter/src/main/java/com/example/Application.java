package com.example;

import io.weir.core.Peer;
import io.weir.core.Telemetry;
import io.weir.core.Transfer;
import io.weir.spi.Direction;
import java.io.IOException;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@SpringBootApplication
@RestController
public class Application {
  private final Telemetry telemetry;

  Application(Telemetry telemetry) {
    this.telemetry = telemetry;
  }

  public static void main(String[] args) {
    SpringApplication.run(Application.class, args);
  }

  /** Moves 4 KiB, once a byte of standard input lets it. */
  @GetMapping("/download")
  String download() throws IOException {
    try (Peer peer = telemetry.namedPeer("http", "store");
        Transfer transfer = telemetry.begin(peer, Direction.RX)) {
      System.out.println("downloading");
      System.in.read();
      transfer.moved(4096);
      transfer.done();
      return "downloaded";
    }
  }
}
