// Receives RolChat plugin webhooks. Run: ROLCHAT_WEBHOOK_SECRET=... go run receiver.go
package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	maxBodyBytes     = 5 << 20
	maxIDLength      = 255
	toleranceSeconds = 300
	nonceLife        = 600 * time.Second
	eventLife        = 7 * 24 * time.Hour
)

var secrets = []string{os.Getenv("ROLCHAT_WEBHOOK_SECRET"), os.Getenv("ROLCHAT_WEBHOOK_SECRET_PREVIOUS")}

type Event struct {
	ID   string          `json:"id"`
	Type string          `json:"type"`
	Data json.RawMessage `json:"data"`
}

// Your code goes here. RolChat waits 15 s, so put slow work on a durable queue.
func handle(event Event) error {
	_, err := fmt.Println("handled", event.ID)
	return err
}

// These claims live in one process. In production use Redis: claim is `SET key 1 NX EX seconds`,
// release is `DEL key`, and the answer is 503 when Redis cannot be reached.
var claims sync.Map

func claim(key string, life time.Duration) (release func(), won bool) {
	if _, taken := claims.LoadOrStore(key, true); taken {
		return nil, false
	}
	expiry := time.AfterFunc(life, func() { claims.Delete(key) })
	return func() { expiry.Stop(); claims.Delete(key) }, true
}

func isID(text string) bool {
	return text != "" && len(text) <= maxIDLength
}

func isFresh(timestamp string) bool {
	seconds, err := strconv.ParseUint(timestamp, 10, 63)
	age := time.Now().Unix() - int64(seconds)
	return err == nil && len(timestamp) <= 12 && -toleranceSeconds <= age && age <= toleranceSeconds
}

func isSigned(signature, timestamp string, body []byte) bool {
	algorithm, digits, _ := strings.Cut(signature, "=")
	given, err := hex.DecodeString(digits)
	if algorithm != "sha256" || err != nil {
		return false
	}
	for _, secret := range secrets {
		if secret == "" { // Anyone can sign with an empty key.
			continue
		}
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(timestamp + "."))
		mac.Write(body)
		if hmac.Equal(mac.Sum(nil), given) {
			return true
		}
	}
	return false
}

func receive(w http.ResponseWriter, r *http.Request) int {
	if r.Method != http.MethodPost {
		return http.StatusMethodNotAllowed
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	var tooLarge *http.MaxBytesError
	if errors.As(err, &tooLarge) {
		return http.StatusRequestEntityTooLarge
	}

	// A repeated header is joined, so that no copy of it passes alone.
	header := func(name string) string { return strings.Join(r.Header.Values("X-RolChat-"+name), ", ") }
	if err != nil || !isFresh(header("Timestamp")) {
		return http.StatusBadRequest
	}
	if !isSigned(header("Signature"), header("Timestamp"), body) {
		return http.StatusUnauthorized
	}
	if !isID(header("Nonce")) {
		return http.StatusBadRequest
	}
	if _, won := claim("nonce:"+header("Nonce"), nonceLife); !won {
		return http.StatusConflict
	}

	// The id comes from the body, because X-RolChat-Event-Id is not signed.
	var event Event
	if json.Unmarshal(body, &event) != nil || !isID(event.ID) {
		return http.StatusBadRequest
	}
	if err := handleOnce(event); err != nil {
		log.Print(err)
		return http.StatusInternalServerError
	}
	return http.StatusOK
}

func handleOnce(event Event) (err error) {
	release, won := claim("event:"+event.ID, eventLife)
	if !won {
		return nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("handler panicked: %v", cause)
		}
		if err != nil {
			release() // Or the retry would count as a duplicate.
		}
	}()
	return handle(event)
}

func main() {
	if secrets[0] == "" {
		log.Fatal("Set ROLCHAT_WEBHOOK_SECRET.")
	}
	port := os.Getenv("PORT")
	if port == "" {
		port = "3000"
	}
	server := http.Server{
		Addr:        "127.0.0.1:" + port,
		ReadTimeout: 30 * time.Second,
		Handler:     http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { w.WriteHeader(receive(w, r)) }),
	}
	log.Fatal(server.ListenAndServe())
}
