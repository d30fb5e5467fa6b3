// The end of a fresh sign-in. The tab that asked for it goes on with its change.
new BroadcastChannel("sallyport-confirmed").postMessage("");
window.close();
